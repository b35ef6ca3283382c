find_package(GTest REQUIRED)
include(GoogleTest)

set(MXV_SHARED_DIR "${PROJECT_SOURCE_DIR}/../shared" CACHE PATH
    "Recorded vectors and real kernels of other projects; tests that need them skip where it is absent")

# The tests spend their time in the libraries; optimising them as well would only slow the build.
set(test_options -O0)

# Precompiled headers suit only targets of the same kind, so a program carries these.
add_executable(mxv_test_headers ${PROJECT_BINARY_DIR}/empty.cpp)
set_target_properties(mxv_test_headers PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(mxv_test_headers PRIVATE ${test_options})
target_link_libraries(mxv_test_headers PRIVATE fmt::fmt GTest::gmock GTest::gtest_main)
mxv_precompile(mxv_test_headers PRIVATE ${MXV_COMMON_HEADERS} <gmock/gmock.h>)

# mxv_test(NAME [LABEL label] [SOURCES files...] [LIBRARIES libraries...] [DEPENDS targets...])
# One GoogleTest program, by default of every .cpp file in the current folder. Each test in it is a ctest.
function(mxv_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LABEL" "SOURCES;LIBRARIES;DEPENDS")
  if(NOT arg_SOURCES)
    file(GLOB arg_SOURCES CONFIGURE_DEPENDS *.cpp)
  endif()
  if(NOT arg_LABEL)
    set(arg_LABEL ${name})
  endif()
  add_executable(${name}_test ${arg_SOURCES})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_compile_options(${name}_test PRIVATE ${test_options})
  mxv_precompile(${name}_test REUSE_FROM mxv_test_headers)
  target_link_libraries(${name}_test PRIVATE mxv_testing ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  if(arg_DEPENDS)
    add_dependencies(${name}_test ${arg_DEPENDS})
  endif()
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES LABELS ${arg_LABEL} TIMEOUT 900)
endfunction()

add_subdirectory(testing)
file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER folders EXCLUDE REGEX "/testing/CMakeLists.txt$")
foreach(folder ${folders})
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
