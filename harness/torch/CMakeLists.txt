# Python cannot load libraries that were built with sanitizers.
if(NOT MXV_HAS_EMULATOR OR MXV_SANITIZE)
  return()
endif()

# mxv_python_files(TARGET FOLDERS...) copies FOLDERS to the share folder's python.
function(mxv_python_files target)
  list(TRANSFORM ARGN APPEND /* OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${patterns})
  list(FILTER files EXCLUDE REGEX __pycache__)
  foreach(file ${files})
    set(copy ${MXV_SHARE_DIR}/python/${file})
    add_custom_command(OUTPUT ${copy} DEPENDS ${file} COMMENT "Copying ${file}"
                       COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${copy})
    list(APPEND copies ${copy})
  endforeach()
  add_custom_target(${target} ALL DEPENDS ${copies})
endfunction()

# torch_headers(OURS NAMES...) makes each of torch's header NAMES lead to one of the stand-in's.
function(torch_headers ours)
  foreach(name ${ARGN})
    file(CONFIGURE OUTPUT ${MXV_SHARE_DIR}/python/mxverify_torch/include/${name}.h
         CONTENT "#include <torch_stand_in/${ours}.h>\n")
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

add_library(mxv_model MODULE model.cpp)
target_link_libraries(mxv_model PRIVATE mxv::reference)
set_target_properties(mxv_model PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${MXV_PRIVATE_LIB_DIR})
add_library(mxv_bind MODULE bind.cpp)
target_link_options(mxv_bind PRIVATE LINKER:--as-needed)
set_target_properties(mxv_bind PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${MXV_PRIVATE_LIB_DIR})
mxv_python_files(mxv_torch mxverify_torch)
add_dependencies(mxv_torch mxv_bind mxv_model mxv_hip)
