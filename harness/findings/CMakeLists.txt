mxv_library(findings PUBLIC mxv::support PRIVATE nlohmann_json::nlohmann_json)
