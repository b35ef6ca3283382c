# Settings that all host code shares, and the function that makes a folder a library.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# The build tree has the shape of an installation, so the program finds its parts the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(MXV_PRIVATE_LIB_DIR ${PROJECT_BINARY_DIR}/lib/mxverify)
set(MXV_SHARE_DIR ${PROJECT_BINARY_DIR}/share/mxverify)
file(MAKE_DIRECTORY ${MXV_PRIVATE_LIB_DIR} ${MXV_SHARE_DIR})

# Contraction would make results depend on the compiler and the CPU.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>"
                    "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno>")
if(MXV_SANITIZE)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${MXV_SANITIZE};-fno-sanitize-recover=all;-g1>")
  add_link_options(-fsanitize=${MXV_SANITIZE})
endif()
if(CMAKE_CXX_COMPILER STREQUAL MXV_CLANG)
  add_link_options(-fuse-ld=lld)
endif()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# mxv_library(NAME [PUBLIC libraries...] [PRIVATE libraries...])
# Makes mxv::NAME of every .cpp file in and below the current folder.
function(mxv_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(mxv_${name} STATIC ${sources})
  add_library(mxv::${name} ALIAS mxv_${name})
  set_target_properties(mxv_${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(mxv_${name} PUBLIC cxx_std_20)
  target_include_directories(mxv_${name} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>"
                                                "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/harness>"
                                                "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/mxverify>")
  target_link_libraries(mxv_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()
