if(MXV_HAS_EMULATOR)
  mxv_test(trace LIBRARIES mxv::check nlohmann_json::nlohmann_json DEPENDS mxverify)
endif()
