if(MXV_HAS_EMULATOR)
  mxv_test(gfx950 LIBRARIES mxv::kernels_gfx950 mxv::hip_api mxv_hip mxv::check)
endif()
