find_package(Eigen3 REQUIRED NO_MODULE)
mxv_test(reference LIBRARIES mxv::reference mxv::fixtures mxv::io Eigen3::Eigen)
