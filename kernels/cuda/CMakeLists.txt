option(MXV_CUDA "Build the Hopper variants where the CUDA toolkit is found" ON)
if(MXV_CUDA)
  find_package(CUDAToolkit 12.1 QUIET)
endif()
if(NOT MXV_CUDA OR NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cudart_static)
  message(STATUS "No CUDA toolkit of version 12.1 or newer is in use, so kernels/cuda is left out")
  return()
endif()

# nvcc is called directly. Enabling the language would make every folder that links these kernels need it too.
set(flags -std=c++20 -O3 -gencode=arch=compute_90a,code=sm_90a -Xcompiler=-fPIC,-fvisibility=hidden)
execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} ${flags} -M -x cu /dev/null
                RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE reason)
if(failed)
  message(WARNING "nvcc does not work with this host compiler, so kernels/cuda is left out:\n${reason}")
  return()
endif()

file(GLOB headers CONFIGURE_DEPENDS *.cuh *.hpp)
add_custom_command(OUTPUT gemm.o
                   COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${CUDAToolkit_NVCC_EXECUTABLE} ${flags}
                           -I${PROJECT_SOURCE_DIR} -c ${CMAKE_CURRENT_SOURCE_DIR}/gemm.cu -o gemm.o
                   DEPENDS gemm.cu ${headers} COMMENT "Compiling the Hopper kernels" VERBATIM)
add_library(mxv_kernels_cuda STATIC ${CMAKE_CURRENT_BINARY_DIR}/gemm.o)
add_library(mxv::kernels_cuda ALIAS mxv_kernels_cuda)
set_target_properties(mxv_kernels_cuda PROPERTIES LINKER_LANGUAGE CXX EXPORT_NAME kernels_cuda)
target_link_libraries(mxv_kernels_cuda PUBLIC CUDA::cudart_static)
target_include_directories(mxv_kernels_cuda PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>"
                                                   "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/mxverify>")

# Each variant is also a kernel under test, NAME.so, which needs nothing of CUDA but the driver.
add_custom_target(mxv_variants_cuda)
set(names fused splitk blocked external-quant auto)
set(enumerators fused splitk blocked external_quant automatic)
foreach(name enumerator IN ZIP_LISTS names enumerators)
  set(module mxv_cuda_${enumerator})
  add_library(${module} MODULE entry_points.cpp)
  target_compile_definitions(${module} PRIVATE MXV_VARIANT=${enumerator})
  target_link_libraries(${module} PRIVATE mxv::kernels_cuda)
  set_target_properties(${module} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                                             LIBRARY_OUTPUT_DIRECTORY ${MXV_PRIVATE_LIB_DIR}/variants/cuda)
  add_dependencies(mxv_variants_cuda ${module})
endforeach()
target_compile_definitions(mxv_cuda_external_quant PRIVATE MXV_EXPORT_STAGES)
set_property(TARGET mxv_variants_cuda PROPERTY MXV_NAMES ${names})
