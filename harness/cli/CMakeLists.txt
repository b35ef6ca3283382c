find_package(CLI11 REQUIRED)

# The parsers of flags and tables, which tests and fuzzers call too.
add_library(mxv_parsing STATIC parsing/arguments.cpp parsing/shape_table.cpp)
add_library(mxv::parsing ALIAS mxv_parsing)
target_link_libraries(mxv_parsing PUBLIC mxv::check)
mxv_precompile(mxv_parsing REUSE_FROM mxv_library_headers)

file(GLOB templates CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} templates/*)
foreach(template ${templates})
  configure_file(${template} ${MXV_SHARE_DIR}/${template} COPYONLY)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(mxverify ${sources})
target_compile_definitions(mxverify PRIVATE MXV_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and optimising CLI11 once for each command would triple this folder's build time.
target_compile_options(mxverify PRIVATE -O0)
# The linker keeps the first copy of a template, so the optimised JSON code must come before this folder's.
target_link_options(mxverify PRIVATE "$<TARGET_OBJECTS:mxv_worker>")
mxv_precompile(mxverify PRIVATE ${MXV_COMMON_HEADERS} <CLI/App.hpp> <CLI/Config.hpp> <CLI/Formatter.hpp>)
target_link_libraries(mxverify PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json mxv::support mxv::reference mxv::io
                                       mxv::diagnose mxv::fixtures mxv::parsing mxv::report mxv::leaderboard mxv::mutate mxv::conformance mxv::run)
