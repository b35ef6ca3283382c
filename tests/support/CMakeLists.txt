mxv_test(support)
