if(TARGET mxv_hip)
  mxv_test(conformance LIBRARIES mxv::conformance DEPENDS mxverify)
endif()
