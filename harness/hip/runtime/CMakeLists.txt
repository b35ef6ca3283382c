file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(mxv_hip SHARED ${sources})
add_library(mxv::hip ALIAS mxv_hip)
set_target_properties(mxv_hip PROPERTIES EXPORT_NAME hip LIBRARY_OUTPUT_DIRECTORY ${MXV_PRIVATE_LIB_DIR}
                                         LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(mxv_hip PUBLIC mxv::hip_headers
                              PRIVATE mxv::tools nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
# It shares a process with Triton, so the LLVM inside it must stay out of sight.
target_link_options(mxv_hip PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:-Bsymbolic LINKER:-z,nodelete
                                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_source_files_properties(rtc.cpp PROPERTIES COMPILE_DEFINITIONS MXV_CLANG="${MXV_CLANG}")
mxv_precompile(mxv_hip REUSE_FROM mxv_library_headers)
mxv_batch(mxv_hip)

# The empty libraries of aliases.cpp. Each depends on the runtime, so that dlsym finds the calls through it.
# They define every version of symbols that a program may ask for, or else the linker would warn.
set(versions "")
foreach(major RANGE 4 9)
  foreach(minor RANGE 9)
    string(APPEND versions "hip_${major}.${minor} {};\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT versions.map CONTENT "${versions}")
set(aliases "")
foreach(library libamdhip64 libhiprtc)
  foreach(suffix .so .so.5 .so.6 .so.7)
    set(alias ${MXV_PRIVATE_LIB_DIR}/hip_aliases/${library}${suffix})
    add_custom_command(OUTPUT ${alias} COMMENT "Linking ${library}${suffix}" VERBATIM
                       COMMAND ${CMAKE_CXX_COMPILER} -shared -nostdlib -o ${alias} -Wl,-soname,${library}${suffix}
                               -Wl,--version-script=versions.map -Wl,-rpath,$ORIGIN/.. -Wl,--no-as-needed
                               $<TARGET_FILE:mxv_hip_name>
                       DEPENDS mxv_hip_name)
    list(APPEND aliases ${alias})
  endforeach()
endforeach()
file(MAKE_DIRECTORY ${MXV_PRIVATE_LIB_DIR}/hip_aliases)
add_custom_target(mxv_hip_aliases DEPENDS ${aliases})
add_dependencies(mxv_hip mxv_hip_aliases)

# Lends the runtime's name to the aliases, which are linked before it.
add_library(mxv_hip_name SHARED ${PROJECT_BINARY_DIR}/empty.cpp)
set_target_properties(mxv_hip_name PROPERTIES OUTPUT_NAME mxv_hip EXPORT_COMPILE_COMMANDS OFF)
