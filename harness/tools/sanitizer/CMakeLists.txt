if(MXV_HAS_EMULATOR)
  mxv_library(sanitizer PUBLIC mxv::emulator)
endif()
