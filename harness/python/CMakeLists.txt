# The runner for submission.py: a Python package in the share folder, and two libraries.
if(NOT TARGET mxv_torch)
  return()
endif()

add_library(mxv_python MODULE worker/adapter.cpp)
target_link_libraries(mxv_python PRIVATE mxv::worker)
add_library(mxv_redirect MODULE worker/redirect.cpp)
target_link_libraries(mxv_redirect PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(mxv_python mxv_redirect PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${MXV_PRIVATE_LIB_DIR})
mxv_python_files(mxv_runner mxverify_runner)
add_dependencies(mxv_runner mxv_python mxv_redirect mxv_torch)
add_dependencies(mxv_check mxv_runner)
