mxv_library(support PUBLIC fmt::fmt Threads::Threads)
