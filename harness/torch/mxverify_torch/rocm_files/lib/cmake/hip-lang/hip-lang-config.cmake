# enable_language(HIP), for mxverify's emulator.
include("${CMAKE_CURRENT_LIST_DIR}/../hip/hip-config.cmake")
set(_CMAKE_HIP_DEVICE_RUNTIME_TARGET hip::amdhip64)
