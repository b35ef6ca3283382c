# A project of its own that uses an installed mxverify; see docs/installing.md.
cmake_minimum_required(VERSION 3.25)
project(my_kernels LANGUAGES CXX)
enable_testing()

find_package(mxverify 0.1 REQUIRED COMPONENTS hip kernels_gfx950)
find_package(GTest REQUIRED)

mxverify_add_test(quantizer.hip ARGS --shape 5x16x192)

# mxv::hip is the emulator's HIP runtime. On an MI355X, link hip::host instead.
add_executable(gemm_test gemm_test.cpp)
target_link_libraries(gemm_test PRIVATE mxv::matcher mxv::kernels_gfx950 mxv::hip GTest::gtest_main)
add_test(NAME gemm_test COMMAND gemm_test)
