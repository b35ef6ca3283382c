mxv_library(run PUBLIC mxv::findings PRIVATE mxv::toolchain mxv::diagnose nlohmann_json::nlohmann_json)
if(TARGET mxv_torch)
  add_dependencies(mxv_run mxv_torch)
endif()
