find_package(Eigen3 REQUIRED NO_MODULE)

mxv_library(diagnose PUBLIC mxv::reference mxv::support PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json)
# Clang blames callers of std::stable_sort for a deprecated function inside libstdc++ 12.
target_compile_options(mxv_diagnose PRIVATE -Wno-deprecated-declarations)

file(READ render/style.css page_style)
file(READ render/viewer.js page_script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS render/style.css render/viewer.js)
configure_file(render/assets.hpp.in page_assets.hpp @ONLY)
set_source_files_properties(render/page.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
