if(MXV_HAS_EMULATOR)
  mxv_library(tools PUBLIC mxv::emulator)
endif()
