if(NOT TARGET mxv_hip)
  return()
endif()

add_library(mxv_hip_testing STATIC hip_program.cpp)
target_compile_definitions(mxv_hip_testing PUBLIC MXV_CLANG="${MXV_CLANG}")
target_compile_options(mxv_hip_testing PRIVATE -O0)
target_link_libraries(mxv_hip_testing PUBLIC mxv_testing mxv::hip mxv::support
                                      PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

mxv_hip_objects(kernels SOURCES kernels.hip)
mxv_hip_code_object(hip_test_module OUTPUT kernels.co SOURCE kernels.hip)
mxv_hip_objects(faults SOURCES faults.hip FLAGS -gline-tables-only)
add_executable(hip_faults ${faults})
set_target_properties(hip_faults PROPERTIES LINKER_LANGUAGE CXX RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(hip_faults PRIVATE mxv::hip)
file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
mxv_test(hip SOURCES ${tests} ${kernels} LIBRARIES mxv_hip_testing DEPENDS hip_test_module hip_faults)
target_compile_definitions(hip_test PRIVATE MXV_TEST_MODULE="${CMAKE_CURRENT_BINARY_DIR}/kernels.co"
                                            MXV_FAULTS_PROGRAM="$<TARGET_FILE:hip_faults>")
