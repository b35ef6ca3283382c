mxv_library(run COLD PUBLIC mxv::report PRIVATE nlohmann_json::nlohmann_json)
if(TARGET mxv_torch)
  add_dependencies(mxv_run mxv_torch)
endif()
