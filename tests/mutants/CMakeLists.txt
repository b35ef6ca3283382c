add_library(mxv_mutant_catalog STATIC catalog.cpp)
target_link_libraries(mxv_mutant_catalog PUBLIC mxv_testing mxv::support)
add_dependencies(mxv_mutant_catalog mxverify)
mxv_test(mutants SOURCES catalog_test.cpp LIBRARIES mxv_mutant_catalog)

if(NOT MXV_HAS_EMULATOR)
  return()
endif()

find_package(CLI11 REQUIRED)
add_executable(source_mutants main.cpp)
set_target_properties(source_mutants PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_compile_options(source_mutants PRIVATE -O0)
target_link_libraries(source_mutants PRIVATE mxv_mutant_catalog mxv::mutate CLI11::CLI11 fmt::fmt)

set(MXV_MUTANT_SEED 1 CACHE STRING "Picks the mutants that ctest runs")
add_test(NAME SourceMutants.ASampleIsJudgedRightly
         COMMAND source_mutants --sample 12 --seeds 1 --seed ${MXV_MUTANT_SEED} --threads 1)
add_test(NAME MachineMutants.ASampleDiesOrIsRedundant
         COMMAND mxverify mutate blocked --only wait --only barrier --sample 4 --seed ${MXV_MUTANT_SEED} --threads 1)
set_tests_properties(SourceMutants.ASampleIsJudgedRightly MachineMutants.ASampleDiesOrIsRedundant
                     PROPERTIES LABELS mutants TIMEOUT 900)

set(synchronization mutate --only wait --only barrier --leaderboard)
set(entry ${MXV_SHARED_DIR}/submissions/741515.hip)
if(EXISTS ${entry})
  set(mutate_entry COMMAND mxverify ${synchronization} --suite leaderboard ${entry})
else()
  set(mutate_entry COMMAND ${CMAKE_COMMAND} -E echo "Skipped 741515.hip: set MXV_SHARED_DIR")
endif()
add_custom_target(all_mutants COMMAND source_mutants --leaderboard COMMAND mxverify ${synchronization} ${mutate_entry}
                  USES_TERMINAL VERBATIM)
