if(MXV_HAS_EMULATOR)
  mxv_test(sanitizer LIBRARIES mxv_test_kernel DEPENDS mxv_hip)
endif()
