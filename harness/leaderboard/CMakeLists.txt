mxv_library(leaderboard PUBLIC mxv::check)
