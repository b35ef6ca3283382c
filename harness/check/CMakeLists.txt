find_package(rapidcheck REQUIRED)
mxv_library(check PUBLIC mxv::worker mxv::operations mxv::toolchain PRIVATE rapidcheck nlohmann_json::nlohmann_json)
# libstdc++ 12's stable_sort calls a function that it has itself deprecated.
target_compile_options(mxv_check PRIVATE -Wno-deprecated-declarations)

# What it loads at run time.
add_dependencies(mxv_check mxv-worker)
foreach(part mxv_hip mxv_variants_gfx950 mxv_variants_cuda)
  if(TARGET ${part})
    add_dependencies(mxv_check ${part})
  endif()
endforeach()
