# The side that runs beside the code under test. It links no model, so it cannot know a right answer.
file(GLOB worker_sources CONFIGURE_DEPENDS protocol/*.cpp worker/*.cpp)
add_library(mxv_check_worker STATIC ${worker_sources})
add_library(mxv::check_worker ALIAS mxv_check_worker)
target_link_libraries(mxv_check_worker PUBLIC mxv::findings PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

mxv_calls_untyped_functions(worker/hip_driver.cpp native/aiter_f4gemm_subject.cpp native/library_subject.cpp)

file(GLOB native_sources CONFIGURE_DEPENDS native/*.cpp)
add_executable(mxv-worker ${native_sources})
set_target_properties(mxv-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${MXV_PRIVATE_LIB_DIR})
target_link_libraries(mxv-worker PRIVATE mxv::check_worker)

find_package(rapidcheck REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp output/*.cpp trace/*.cpp)
add_library(mxv_check STATIC ${sources})
add_library(mxv::check ALIAS mxv_check)
target_link_libraries(mxv_check PUBLIC mxv::check_worker mxv::fixtures mxv::diagnose
                                PRIVATE rapidcheck nlohmann_json::nlohmann_json)
mxv_precompile(mxv_check REUSE_FROM mxv_library_headers)
mxv_precompile(mxv_check_worker REUSE_FROM mxv_library_headers)
# libstdc++ 12's stable_sort calls a function that it has itself deprecated.
target_compile_options(mxv_check PRIVATE -Wno-deprecated-declarations)
set(build_clang "")
if(MXV_CLANG)
  set(build_clang ${MXV_CLANG})
endif()
set_source_files_properties(compiler.cpp PROPERTIES COMPILE_DEFINITIONS MXV_BUILD_CLANG="${build_clang}")

configure_file(templates/kernel.hip ${MXV_SHARE_DIR}/templates/kernel.hip COPYONLY)

# What it loads at run time.
add_dependencies(mxv_check mxv-worker)
foreach(part mxv_hip mxv_variants_gfx950 mxv_variants_cuda)
  if(TARGET ${part})
    add_dependencies(mxv_check ${part})
  endif()
endforeach()
