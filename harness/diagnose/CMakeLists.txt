find_package(Eigen3 REQUIRED NO_MODULE)

mxv_library(diagnose PUBLIC mxv::reference mxv::support PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json)
