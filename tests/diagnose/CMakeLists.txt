file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(NOT MXV_HAS_EMULATOR)
  list(FILTER sources EXCLUDE REGEX "/check_test.cpp$")
endif()
mxv_test(diagnose SOURCES ${sources} LIBRARIES mxv::diagnose mxv::fixtures mxv::io nlohmann_json::nlohmann_json DEPENDS mxverify)
# These tests plant faults in a plain GEMM of their own, which is too slow unoptimised.
set_source_files_properties(faulty_kernel.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
