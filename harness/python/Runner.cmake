# The runner for submission.py: a Python package and its headers in the share folder, and two libraries.

set(package ${MXV_SHARE_DIR}/python/mxverify_runner)
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/mxverify_runner
     mxverify_runner/*.py mxverify_runner/*.h)
set(copies "")
foreach(file ${files})
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/mxverify_runner/${file})
  add_custom_command(OUTPUT ${package}/${file} DEPENDS ${source} COMMENT "Copying mxverify_runner/${file}"
                     COMMAND ${CMAKE_COMMAND} -E copy ${source} ${package}/${file})
  list(APPEND copies ${package}/${file})
endforeach()

# torch_headers(OURS NAMES...) makes each of torch's header NAMES lead to one of the stand-in's.
function(torch_headers ours)
  foreach(name ${ARGN})
    file(CONFIGURE OUTPUT ${package}/include/${name}.h CONTENT "#include <torch_stand_in/${ours}.h>\n")
  endforeach()
endfunction()
torch_headers(bindings torch/extension torch/python torch/library torch/script torch/csrc/utils/pybind)
torch_headers(functions torch/types torch/torch torch/all ATen/ATen ATen/Functions ATen/Tensor ATen/core/Tensor
              ATen/core/TensorBase ATen/core/TensorBody ATen/Dispatch ATen/DeviceGuard ATen/TensorIndexing
              ATen/ops/empty ATen/ops/zeros ATen/ops/from_blob c10/core/TensorOptions c10/core/DeviceGuard
              c10/util/Optional c10/util/ArrayRef c10/util/SmallVector c10/util/irange c10/core/InferenceMode
              ATen/ceil_div)
torch_headers(scalar_types c10/core/ScalarType c10/util/BFloat16 c10/util/Half c10/util/Float8_e4m3fn
              c10/util/Float8_e8m0fnu c10/util/Float4_e2m1fn_x2)
torch_headers(errors c10/util/Exception c10/macros/Macros)
torch_headers(streams ATen/hip/HIPContext ATen/hip/HIPContextLight ATen/hip/Exceptions c10/hip/HIPStream
              c10/hip/HIPGuard c10/hip/HIPException c10/hip/HIPFunctions ATen/hip/impl/HIPGuardImplMasqueradingAsCUDA
              ATen/hip/impl/HIPStreamMasqueradingAsCUDA)

add_library(mxv_python MODULE worker/subject.cpp worker/model.cpp)
target_link_libraries(mxv_python PRIVATE mxv::check_worker mxv::reference)
add_library(mxv_redirect MODULE worker/redirect.cpp)
target_link_libraries(mxv_redirect PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(mxv_python mxv_redirect PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${MXV_PRIVATE_LIB_DIR})

add_custom_target(mxv_runner ALL DEPENDS ${copies})
add_dependencies(mxv_runner mxv_python mxv_redirect)
add_dependencies(mxv_check mxv_runner)
