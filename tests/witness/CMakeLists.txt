if(TARGET mxv_hip)
  mxv_test(witness LIBRARIES mxv_hip_testing)
endif()
