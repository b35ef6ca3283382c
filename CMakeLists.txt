cmake_minimum_required(VERSION 3.25)

include(cmake/FindToolchain.cmake)
project(mxverify VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Checks MXFP4 GPU kernels against a bit-exact model, with no GPU")

option(MXV_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(MXV_BENCH "Build the benchmarks" OFF)
option(MXV_BATCH "Compile files in batches: faster from scratch, slower after a small edit" ON)
set(MXV_SANITIZE "" CACHE STRING "Host sanitizers, as for -fsanitize=")

include(GNUInstallDirs)
include(cmake/Targets.cmake)

foreach(folder support reference harness/findings harness/io harness/emulator harness/tools harness/hip harness/diagnose
               harness/fixtures kernels/gfx950 kernels/cuda harness/toolchain harness/worker harness/operations
               harness/check harness/leaderboard harness/report harness/mutate harness/conformance
               harness/torch harness/python harness/run harness/cli)
  add_subdirectory(${folder})
endforeach()

if(MXV_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(MXV_BENCH)
  add_subdirectory(bench)
endif()
include(cmake/Install.cmake)
