# Other projects cannot link libraries that were built with sanitizers.
if(MXV_SANITIZE)
  return()
endif()

function(mxv_package_test name step)
  add_test(NAME Package.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed.sh ${step} ${PROJECT_BINARY_DIR})
  set_tests_properties(Package.${name} PROPERTIES LABELS package SKIP_RETURN_CODE 77 TIMEOUT 900
                       ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endfunction()

if(TARGET mxv_hip)
  mxv_package_test(ExampleProjectBuildsAndPasses example)
endif()
export(TARGETS mxv_support mxv_reference mxv_findings mxv_io mxv_fixtures mxv_diagnose mxv_operation_records
       NAMESPACE mxv:: FILE ${PROJECT_BINARY_DIR}/binding_targets.cmake)
mxv_package_test(PythonPackagePassesItsTests python)
