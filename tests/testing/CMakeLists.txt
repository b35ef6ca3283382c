add_library(mxv_testing STATIC testing.cpp)
target_link_libraries(mxv_testing PUBLIC mxv::support)
target_include_directories(mxv_testing PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(mxv_testing PRIVATE MXV_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               MXV_SHARED_DIR="${MXV_SHARED_DIR}")
