if(NOT TARGET mxv_runner)
  return()
endif()

# Each file is one ctest, so that they run side by side.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file ${files})
  cmake_path(GET file STEM name)
  add_test(NAME Submission.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/pytest.sh ${file})
  set_tests_properties(Submission.${name} PROPERTIES LABELS submission SKIP_RETURN_CODE 77 TIMEOUT 900 ENVIRONMENT
                       "MXVERIFY=$<TARGET_FILE:mxverify>;MXV_SHARED_DIR=${MXV_SHARED_DIR}")
endforeach()
