# find_package(hiprtc), for mxverify's emulator.
include("${CMAKE_CURRENT_LIST_DIR}/../hip/hip-config.cmake")
if(NOT TARGET hiprtc::hiprtc)
  add_library(hiprtc::hiprtc INTERFACE IMPORTED)
  target_link_libraries(hiprtc::hiprtc INTERFACE hip::amdhip64)
endif()
