if(NOT TARGET mxv_torch)
  return()
endif()

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file ${files})
  cmake_path(GET file STEM name)
  add_test(NAME Run.${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/python/pytest.sh ${file})
  set_tests_properties(Run.${name} PROPERTIES LABELS run SKIP_RETURN_CODE 77 TIMEOUT 900
                                              ENVIRONMENT MXVERIFY=$<TARGET_FILE:mxverify>)
endforeach()
