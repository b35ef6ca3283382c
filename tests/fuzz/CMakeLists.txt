# libFuzzer targets, which ./run in this folder builds and runs. They compile their own copy of just the code that they
# reach, under ASan and UBSan, so they need no second build tree.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang OR MXV_SANITIZE)
  return()
endif()

add_library(mxv_fuzz_flags INTERFACE)
target_compile_options(mxv_fuzz_flags INTERFACE -O1 -g1 -fsanitize=fuzzer-no-link,address,undefined
                                                -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
# The operations are linked whole, so some files come twice. The first copy, which is instrumented, wins.
target_link_options(mxv_fuzz_flags INTERFACE -fsanitize=fuzzer,address,undefined LINKER:--allow-multiple-definition)

find_package(ZLIB REQUIRED)
file(GLOB_RECURSE parsers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/harness/io/*.cpp)
add_library(mxv_fuzz_parsers OBJECT EXCLUDE_FROM_ALL ${parsers} ${PROJECT_SOURCE_DIR}/harness/operations/stored/manifest.cpp
                                                     ${PROJECT_SOURCE_DIR}/reference/layout.cpp)
set_target_properties(mxv_fuzz_parsers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(mxv_fuzz_parsers PUBLIC mxv_fuzz_flags mxv::operations nlohmann_json::nlohmann_json ZLIB::ZLIB)

add_custom_target(fuzzers)

# mxv_fuzzer(NAME libraries...) makes NAME_fuzzer of NAME_fuzzer.cpp.
function(mxv_fuzzer name)
  add_executable(${name}_fuzzer EXCLUDE_FROM_ALL ${name}_fuzzer.cpp)
  set_target_properties(${name}_fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(${name}_fuzzer PRIVATE mxv_fuzz_flags mxv_testing ${ARGN})
  add_dependencies(fuzzers ${name}_fuzzer)
endfunction()

mxv_fuzzer(tensor_file mxv_fuzz_parsers)
mxv_fuzzer(pickle mxv_fuzz_parsers)
mxv_fuzzer(text mxv_fuzz_parsers)

set(readers harness/cli/parsing/arguments.cpp harness/cli/parsing/shape_table.cpp harness/operations/sizes.cpp
            harness/check/entry.cpp harness/report/known_failures.cpp harness/run/gather.cpp
            harness/conformance/recording.cpp support/shell.cpp support/text_file.cpp)
list(TRANSFORM readers PREPEND ${PROJECT_SOURCE_DIR}/)
add_library(mxv_fuzz_readers OBJECT EXCLUDE_FROM_ALL ${readers})
set_target_properties(mxv_fuzz_readers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(mxv_fuzz_readers PUBLIC mxv_fuzz_flags mxv::run mxv::conformance nlohmann_json::nlohmann_json)
mxv_fuzzer(options mxv_fuzz_readers)

if(MXV_HAS_EMULATOR)
  file(GLOB_RECURSE emulator CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/harness/emulator/*.cpp
                                               ${PROJECT_SOURCE_DIR}/harness/tools/sanitizer/*.cpp)
  add_library(mxv_fuzz_emulator OBJECT EXCLUDE_FROM_ALL ${emulator})
  set_target_properties(mxv_fuzz_emulator PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(mxv_fuzz_emulator SYSTEM PRIVATE ${MXV_LLVM_INCLUDE_DIR})
  target_link_libraries(mxv_fuzz_emulator PUBLIC mxv_fuzz_flags mxv::tools)
  mxv_fuzzer(code_object mxv_fuzz_emulator)

  mxv_hip_code_object(mxv_fuzz_seed OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/seed.co
                      SOURCE ${PROJECT_SOURCE_DIR}/harness/cli/templates/kernel.hip FLAGS -gline-tables-only)
  add_dependencies(fuzzers mxv_fuzz_seed)
endif()
