mxv_library(reference PUBLIC mxv::support)
