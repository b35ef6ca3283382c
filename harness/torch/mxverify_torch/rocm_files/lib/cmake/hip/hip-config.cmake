# find_package(hip), for mxverify's emulator.
get_filename_component(hip_ROOT_DIR "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(hip_INCLUDE_DIR "${hip_ROOT_DIR}/include")
set(hip_INCLUDE_DIRS "${hip_INCLUDE_DIR}")
set(hip_BIN_INSTALL_DIR "${hip_ROOT_DIR}/bin")
set(hip_LIBRARIES hip::host hip::device)
set(HIP_INCLUDE_DIRS "${hip_INCLUDE_DIR}")
set(HIP_HIPCC_EXECUTABLE "${hip_ROOT_DIR}/bin/hipcc")
set(HIP_PLATFORM amd)
if(TARGET hip::host)
  return()
endif()

add_library(hip::amdhip64 SHARED IMPORTED)
set_target_properties(hip::amdhip64 PROPERTIES IMPORTED_LOCATION "${hip_ROOT_DIR}/lib/libmxv_hip.so"
                                               INTERFACE_INCLUDE_DIRECTORIES "${hip_INCLUDE_DIR}"
                                               INTERFACE_COMPILE_DEFINITIONS __HIP_PLATFORM_AMD__=1)
add_library(hip::host INTERFACE IMPORTED)
target_link_libraries(hip::host INTERFACE hip::amdhip64)
add_library(hip::device INTERFACE IMPORTED)
target_link_libraries(hip::device INTERFACE hip::host)
target_compile_options(hip::device INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-xhip>")
