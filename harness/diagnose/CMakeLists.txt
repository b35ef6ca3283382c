find_package(Eigen3 REQUIRED NO_MODULE)

mxv_library(diagnose PUBLIC mxv::reference mxv::support PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json)
# Clang blames callers of std::stable_sort for a deprecated function inside libstdc++ 12.
target_compile_options(mxv_diagnose PRIVATE -Wno-deprecated-declarations)

file(READ page/style.css page_style)
file(READ page/viewer.js page_script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/style.css page/viewer.js)
configure_file(page/assets.hpp.in page_assets.hpp @ONLY)
set_source_files_properties(page.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
