mxv_library(mutate PUBLIC mxv::check PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
