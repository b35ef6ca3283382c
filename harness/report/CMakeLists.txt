mxv_library(report COLD PUBLIC mxv::check PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(mxv_report PRIVATE -Wno-deprecated-declarations)
