find_package(rapidcheck REQUIRED)

# One type for each file in kernels/gfx950/variants. The CUDA variants have the same names.
file(GLOB variants CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/gfx950/variants/*.hip)
set(definitions "")
set(types "")
foreach(variant ${variants})
  cmake_path(GET variant STEM name)
  string(MAKE_C_IDENTIFIER ${name}_variant type)
  string(APPEND definitions "struct ${type} { static constexpr const char* kName = \"${name}\"; };\n")
  list(APPEND types ${type})
endforeach()
list(JOIN types ", " types)
file(CONFIGURE OUTPUT generated/variant_types.inc CONTENT "@definitions@using VariantTypes = ::testing::Types<@types@>;\n")

mxv_test(property LIBRARIES mxv::check rapidcheck)
target_include_directories(property_test PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_compile_definitions(property_test PRIVATE MXV_HAS_EMULATOR=$<BOOL:${MXV_HAS_EMULATOR}>)
