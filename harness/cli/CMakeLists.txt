find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(mxverify ${sources})
target_compile_definitions(mxverify PRIVATE MXV_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and optimising CLI11 once for each command would triple this folder's build time.
target_compile_options(mxverify PRIVATE -O0)
mxv_precompile(mxverify PRIVATE ${MXV_COMMON_HEADERS} <CLI/App.hpp> <CLI/Config.hpp> <CLI/Formatter.hpp>)
target_link_libraries(mxverify PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json mxv::support mxv::reference mxv::io
                                       mxv::diagnose mxv::fixtures mxv::check mxv::mutate mxv::conformance mxv::run)
