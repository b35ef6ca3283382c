mxv_library(mutate COLD PUBLIC mxv::leaderboard PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
