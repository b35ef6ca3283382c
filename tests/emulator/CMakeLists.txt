if(NOT MXV_HAS_EMULATOR)
  return()
endif()

add_library(mxv_test_kernel STATIC test_kernel.cpp)
target_link_libraries(mxv_test_kernel PUBLIC mxv::tools mxv_testing)
target_compile_definitions(mxv_test_kernel PRIVATE MXV_CLANG="${MXV_CLANG}")
target_compile_options(mxv_test_kernel PRIVATE -O0)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
mxv_test(emulator SOURCES ${sources} LIBRARIES mxv_test_kernel DEPENDS mxverify)
