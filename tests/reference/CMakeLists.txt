find_package(Eigen3 REQUIRED NO_MODULE)
mxv_test(reference LIBRARIES mxv::reference mxv::fixtures Eigen3::Eigen)
