mxv_library(leaderboard COLD PUBLIC mxv::check)
