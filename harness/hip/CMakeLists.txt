# The compact headers go to the share folder at configure time, where both the build and the program find them.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} include/*.h)
foreach(file hip.cfg ${headers})
  configure_file(${file} ${MXV_SHARE_DIR}/${file} COPYONLY)
endforeach()

# Code in the wild also reaches HIP's parts by their inner names. Each entry is INNER_NAME:OUR_HEADER.
foreach(entry amd_detail/amd_hip_bf16:hip_bf16 amd_detail/amd_hip_runtime:hip_runtime)
  string(REPLACE ":" ";" entry ${entry})
  list(GET entry 0 inner)
  list(GET entry 1 ours)
  file(CONFIGURE OUTPUT ${MXV_SHARE_DIR}/include/hip/${inner}.h CONTENT "#include <hip/${ours}.h>\n")
endforeach()

add_library(mxv_hip_headers INTERFACE)
add_library(mxv::hip_headers ALIAS mxv_hip_headers)
set_target_properties(mxv_hip_headers PROPERTIES EXPORT_NAME hip_headers)
target_include_directories(mxv_hip_headers SYSTEM INTERFACE
                           "$<BUILD_INTERFACE:${MXV_SHARE_DIR}/include>"
                           "$<INSTALL_INTERFACE:${CMAKE_INSTALL_DATADIR}/mxverify/include>")

include(${PROJECT_SOURCE_DIR}/cmake/Hip.cmake)
