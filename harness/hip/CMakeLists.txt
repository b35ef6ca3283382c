# The compact headers go to the share folder at configure time, where both the build and the program find them.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} include/*.h)
foreach(file hip.cfg ${headers})
  configure_file(${file} ${MXV_SHARE_DIR}/${file} COPYONLY)
endforeach()

# Code in the wild also reaches HIP's parts by other names, each of which becomes a header of one line.
function(mxv_header_aliases header)
  foreach(alias ${ARGN})
    file(CONFIGURE OUTPUT ${MXV_SHARE_DIR}/include/hip/${alias} CONTENT "#include <hip/${header}>\n")
  endforeach()
endfunction()
foreach(name bf16 bfloat16 common cooperative_groups fp4 fp8 fp16 math_constants runtime vector_types)
  mxv_header_aliases(hip_${name}.h amd_detail/amd_hip_${name}.h)
endforeach()
mxv_header_aliases(hip_runtime.h device_functions.h math_functions.h amd_detail/amd_device_functions.h
                   amd_detail/amd_math_functions.h amd_detail/amd_warp_functions.h amd_detail/amd_warp_sync_functions.h
                   amd_detail/amd_hip_atomic.h amd_detail/amd_hip_unsafe_atomics.h)
mxv_header_aliases(hip_runtime_api.h driver_types.h)
mxv_header_aliases(hip_common.h amd_detail/host_defines.h)
mxv_header_aliases(hip_ext_ocp.h amd_detail/amd_hip_ocp_fp.hpp amd_detail/amd_hip_ocp_types.h)

add_library(mxv_hip_headers INTERFACE)
add_library(mxv::hip_headers ALIAS mxv_hip_headers)
set_target_properties(mxv_hip_headers PROPERTIES EXPORT_NAME hip_headers)
target_include_directories(mxv_hip_headers SYSTEM INTERFACE
                           "$<BUILD_INTERFACE:${MXV_SHARE_DIR}/include>"
                           "$<INSTALL_INTERFACE:${CMAKE_INSTALL_DATADIR}/mxverify/include>")

include(${PROJECT_SOURCE_DIR}/cmake/Hip.cmake)
if(TARGET mxv_tools)
  add_subdirectory(runtime)
endif()
