# The side that runs beside the code under test, and the checker's end of it. It links no model, so it cannot know a
# right answer.
file(GLOB sources CONFIGURE_DEPENDS *.cpp protocol/*.cpp devices/*.cpp)
add_library(mxv_worker STATIC ${sources})
add_library(mxv::worker ALIAS mxv_worker)
target_link_libraries(mxv_worker PUBLIC mxv::findings PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
mxv_precompile(mxv_worker REUSE_FROM mxv_library_headers)
mxv_batch(mxv_worker)
mxv_calls_untyped_functions(devices/device.cpp devices/hip_driver.cpp adapters/aiter_f4gemm.cpp)

find_library(MXV_FFI ffi REQUIRED)
file(GLOB adapters CONFIGURE_DEPENDS adapters/*.cpp)
add_executable(mxv-worker ${adapters})
set_target_properties(mxv-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${MXV_PRIVATE_LIB_DIR})
target_link_libraries(mxv-worker PRIVATE mxv::worker ${MXV_FFI})
mxv_batch(mxv-worker)
configure_file(adapters/function_stub.h ${MXV_SHARE_DIR}/function_stub.cu COPYONLY)
