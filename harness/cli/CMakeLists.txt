# The parsers of flags and tables, which tests and fuzzers call too.
add_library(mxv_parsing STATIC parsing/arguments.cpp parsing/shape_table.cpp)
add_library(mxv::parsing ALIAS mxv_parsing)
target_link_libraries(mxv_parsing PUBLIC mxv::check)
mxv_precompile(mxv_parsing REUSE_FROM mxv_library_headers)
mxv_batch(mxv_parsing)

file(GLOB templates CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} templates/*)
foreach(template ${templates})
  configure_file(${template} ${MXV_SHARE_DIR}/${template} COPYONLY)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(mxverify ${sources})
target_compile_definitions(mxverify PRIVATE MXV_VERSION="${PROJECT_VERSION}")
mxv_cold(mxverify)
mxv_batch(mxverify)
# The linker keeps the first copy of a template, so the optimised ones must come before the cold ones.
foreach(part reference io fixtures diagnose worker check)
  target_link_options(mxverify PRIVATE "$<TARGET_OBJECTS:mxv_${part}>")
endforeach()
target_link_libraries(mxverify PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json mxv::support mxv::reference mxv::io
                                       mxv::diagnose mxv::fixtures mxv::parsing mxv::report mxv::leaderboard mxv::mutate mxv::conformance mxv::run)
