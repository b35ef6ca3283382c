find_package(ZLIB REQUIRED)
mxv_library(io PUBLIC mxv::reference PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)
