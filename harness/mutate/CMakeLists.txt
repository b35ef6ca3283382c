mxv_library(mutate PUBLIC mxv::leaderboard PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
