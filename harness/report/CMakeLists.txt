mxv_library(report PUBLIC mxv::check PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(mxv_report PRIVATE -Wno-deprecated-declarations)
