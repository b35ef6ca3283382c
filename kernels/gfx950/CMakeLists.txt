if(NOT MXV_HAS_HIP)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS variants/*.hip)
mxv_hip_objects(objects SOURCES ${sources} ${CMAKE_CURRENT_SOURCE_DIR}/moe/layer.hip INCLUDES ${PROJECT_SOURCE_DIR}
                FLAGS -Wall -Wextra -gline-tables-only -fvisibility=hidden -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_library(mxv_kernels_gfx950 STATIC ${objects})
add_library(mxv::kernels_gfx950 ALIAS mxv_kernels_gfx950)
set_target_properties(mxv_kernels_gfx950 PROPERTIES LINKER_LANGUAGE CXX EXPORT_NAME kernels_gfx950)
target_compile_features(mxv_kernels_gfx950 PUBLIC cxx_std_17)
target_include_directories(mxv_kernels_gfx950 PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>"
                                                     "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/mxverify>")

# Each variant is also a kernel under test: NAME.so, with its HIP symbols left for whichever runtime `check` loads.
add_custom_target(mxv_variants_gfx950)
foreach(source ${sources} moe)
  cmake_path(GET source STEM name)
  string(MAKE_C_IDENTIFIER ${name} identifier)
  set(module mxv_gfx950_${identifier})
  file(GLOB adapters CONFIGURE_DEPENDS adapters/gemm.cpp adapters/${name}.cpp)
  if(name STREQUAL moe)
    set(adapters adapters/moe.cpp)
  endif()
  add_library(${module} MODULE ${adapters})
  target_compile_definitions(${module} PRIVATE MXV_VARIANT=${identifier}_variant)
  target_link_libraries(${module} PRIVATE mxv::kernels_gfx950 mxv::hip_api)
  set_target_properties(${module} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                                             LIBRARY_OUTPUT_DIRECTORY ${MXV_PRIVATE_LIB_DIR}/variants/gfx950)
  add_dependencies(mxv_variants_gfx950 ${module})
  set_property(TARGET mxv_variants_gfx950 APPEND PROPERTY MXV_NAMES ${name})
endforeach()
