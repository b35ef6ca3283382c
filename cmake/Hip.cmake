# Compiles HIP for gfx950: with ROCm's compiler against hip::device where ROCm 7 is found, and otherwise with MXV_CLANG
# and the compact headers in MXV_SHARE_DIR. MXV_HAS_HIP says whether either is possible.
#
#   mxv_hip_objects(VARIABLE SOURCES files... [FLAGS flags...] [INCLUDES folders...])
#       Sets VARIABLE to object files, for add_library in the same folder. That library should link mxv::hip_api.
#   mxv_hip_module(TARGET OUTPUT file.so SOURCES files... [FLAGS flags...] [INCLUDES folders...])
#       A shared library that leaves its HIP symbols undefined, so that it runs on any HIP runtime.
#   mxv_hip_code_object(TARGET OUTPUT file.co SOURCE file [FLAGS flags...] [INCLUDES folders...])
#       The device code alone, for hipModuleLoad.
include_guard(GLOBAL)

option(MXV_ROCM "Compile HIP with ROCm where version 7 or newer is found" ON)
if(MXV_ROCM)
  find_package(hip 7 QUIET CONFIG GLOBAL PATHS $ENV{ROCM_PATH} /opt/rocm)
endif()
if(TARGET hip::device)
  find_program(MXV_ROCM_CLANG NAMES amdclang++ clang++ NO_DEFAULT_PATH
               HINTS ${hip_BIN_INSTALL_DIR} ${hip_BIN_INSTALL_DIR}/../llvm/bin)
endif()

# Host code that calls HIP links this for the headers that the kernels were compiled with.
add_library(mxv_hip_api INTERFACE IMPORTED GLOBAL)
add_library(mxv::hip_api ALIAS mxv_hip_api)
if(TARGET hip::device AND MXV_ROCM_CLANG)
  target_include_directories(mxv_hip_api INTERFACE "$<TARGET_PROPERTY:hip::device,INTERFACE_INCLUDE_DIRECTORIES>")
  target_compile_definitions(mxv_hip_api INTERFACE __HIP_PLATFORM_AMD__)
  set(compiler ${MXV_ROCM_CLANG} -D__HIP_PLATFORM_AMD__ -no-hip-rt
      "-isystem$<JOIN:$<TARGET_PROPERTY:hip::device,INTERFACE_INCLUDE_DIRECTORIES>,$<SEMICOLON>-isystem>")
elseif(MXV_CLANG)
  target_include_directories(mxv_hip_api INTERFACE ${MXV_SHARE_DIR}/include)
  set(compiler ${MXV_CLANG} --config=${MXV_SHARE_DIR}/hip.cfg)
else()
  set(compiler "")
endif()
set(MXV_HIP_COMPILER "${compiler}" CACHE INTERNAL "The command that compiles HIP")
if(compiler)
  set(MXV_HAS_HIP TRUE CACHE INTERNAL "")
else()
  set(MXV_HAS_HIP FALSE CACHE INTERNAL "")
endif()

function(mxv_hip_compile source output includes)
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(GET output PARENT_PATH folder)
  cmake_path(GET output FILENAME name)
  file(MAKE_DIRECTORY ${folder})
  string(MD5 id ${output})
  set(depfile ${CMAKE_CURRENT_BINARY_DIR}/${id}.d)
  list(TRANSFORM includes PREPEND -I)
  # The driver ignores -MD when it compiles device code alone, so these go straight to the front end.
  set(dependencies -dependency-file ${depfile} -MT ${output} -sys-header-deps)
  list(TRANSFORM dependencies PREPEND -Xclang=)
  add_custom_command(OUTPUT ${output} DEPENDS ${source} DEPFILE ${depfile} COMMENT "Building HIP ${name}"
                     COMMAND "${MXV_HIP_COMPILER}" --offload-arch=gfx950 -std=c++20 -O3 -fPIC ${includes} ${ARGN}
                             ${dependencies} -c -x hip ${source} -o ${output}
                     COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

function(mxv_hip_objects variable)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;FLAGS;INCLUDES")
  set(objects "")
  foreach(source ${arg_SOURCES})
    cmake_path(GET source STEM stem)
    # One source may be compiled several times, with other flags.
    string(MD5 id "${variable};${source};${arg_FLAGS}")
    set(object ${CMAKE_CURRENT_BINARY_DIR}/hip/${id}/${stem}.o)
    mxv_hip_compile(${source} ${object} "${arg_INCLUDES}" ${arg_FLAGS})
    list(APPEND objects ${object})
  endforeach()
  set(${variable} ${objects} PARENT_SCOPE)
endfunction()

function(mxv_hip_module target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "OUTPUT" "SOURCES;FLAGS;INCLUDES")
  cmake_path(ABSOLUTE_PATH arg_OUTPUT BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  cmake_path(GET arg_OUTPUT PARENT_PATH folder)
  cmake_path(GET arg_OUTPUT FILENAME name)
  mxv_hip_objects(${target}_objects SOURCES ${arg_SOURCES} FLAGS ${arg_FLAGS} INCLUDES ${arg_INCLUDES})
  add_library(${target} MODULE ${${target}_objects})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX PREFIX "" SUFFIX "" OUTPUT_NAME ${name}
                                             LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

function(mxv_hip_code_object target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "OUTPUT;SOURCE" "FLAGS;INCLUDES")
  cmake_path(ABSOLUTE_PATH arg_OUTPUT BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  mxv_hip_compile(${arg_SOURCE} ${arg_OUTPUT} "${arg_INCLUDES}" --cuda-device-only --no-gpu-bundle-output ${arg_FLAGS})
  add_custom_target(${target} ALL DEPENDS ${arg_OUTPUT})
endfunction()
