# Installation, the CMake package and the .deb. The component `runtime` is the command, with the shape that it has in
# the build tree; `development` is what find_package(mxverify) needs besides. A wheel takes the first alone.

install(TARGETS mxverify EXPORT mxverify RUNTIME DESTINATION bin COMPONENT runtime)
install(DIRECTORY ${MXV_PRIVATE_LIB_DIR} DESTINATION lib USE_SOURCE_PERMISSIONS COMPONENT runtime)
install(DIRECTORY ${MXV_SHARE_DIR} DESTINATION share USE_SOURCE_PERMISSIONS COMPONENT runtime
        PATTERN __pycache__ EXCLUDE)
if(SKBUILD)
  add_subdirectory(${PROJECT_SOURCE_DIR}/harness/python/binding)
  return()
endif()
install(DIRECTORY docs/ DESTINATION share/doc/mxverify COMPONENT runtime)
install(FILES LICENSE DESTINATION share/doc/mxverify RENAME copyright COMPONENT runtime)

add_library(mxv_matcher INTERFACE)
set_target_properties(mxv_matcher PROPERTIES EXPORT_NAME matcher)
target_link_libraries(mxv_matcher INTERFACE mxv::diagnose mxv::fixtures GTest::gmock)

function(mxv_install_library name export)
  if(NOT TARGET mxv_${name})
    return()
  endif()
  # Header-only libraries that were used in private are no concern of users.
  get_target_property(libraries mxv_${name} INTERFACE_LINK_LIBRARIES)
  if(libraries)
    list(FILTER libraries EXCLUDE REGEX "LINK_ONLY:(Eigen3|nlohmann_json)::")
    set_target_properties(mxv_${name} PROPERTIES INTERFACE_LINK_LIBRARIES "${libraries}")
  endif()
  install(TARGETS mxv_${name} EXPORT ${export} ARCHIVE DESTINATION lib COMPONENT development
                                               LIBRARY DESTINATION lib/mxverify COMPONENT runtime)
endfunction()

foreach(name support reference io fixtures diagnose matcher hip_headers hip kernels_gfx950)
  mxv_install_library(${name} mxverify)
endforeach()
set(package_dir lib/cmake/mxverify)
install(EXPORT mxverify NAMESPACE mxv:: FILE targets.cmake DESTINATION ${package_dir} COMPONENT development)
if(TARGET mxv_kernels_cuda)
  mxv_install_library(kernels_cuda mxverify_cuda)
  install(EXPORT mxverify_cuda NAMESPACE mxv:: FILE cuda.cmake DESTINATION ${package_dir} COMPONENT development)
endif()

set(include_dir ${CMAKE_INSTALL_INCLUDEDIR}/mxverify)

# The public headers of one folder. Every other header may change freely.
function(mxv_public_headers folder)
  list(TRANSFORM ARGN REPLACE ".+" "${folder}/\\0.hpp" OUTPUT_VARIABLE headers)
  string(REPLACE harness/ "" destination ${folder})
  install(FILES ${headers} DESTINATION ${include_dir}/${destination} COMPONENT development)
endfunction()

mxv_public_headers(support error terminal)
mxv_public_headers(reference convention element_format formats gemm judge layout matrix moe quantize)
mxv_public_headers(harness/io source tensor tensor_file)
mxv_public_headers(harness/fixtures exact_operands moe problem)
mxv_public_headers(harness/diagnose assertion damage diagnosis gemm layout matcher moe quant stored)
mxv_public_headers(kernels/gfx950 gemm)
mxv_public_headers(kernels/cuda gemm)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(mxverifyConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/mxverifyConfig.cmake ${PROJECT_BINARY_DIR}/mxverifyConfigVersion.cmake DESTINATION ${package_dir}
        COMPONENT development)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The mxverify authors")
set(CPACK_PACKAGE_DESCRIPTION "It compiles HIP to gfx950 machine code, and runs that in an emulator that watches it.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${MXV_PRIVATE_LIB_DIR})
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS python3)  # hipcc is written in Python.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, libfmt-dev, libgmock-dev, zlib1g-dev")
if(MXV_HAS_EMULATOR)
  execute_process(COMMAND ${MXV_LLVM_CONFIG} --version OUTPUT_VARIABLE llvm_version)
  string(REGEX MATCH "^[0-9]+" llvm_version ${llvm_version})
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang-${llvm_version}, clang-tools-${llvm_version}, lld-${llvm_version}")
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", llvm-${llvm_version}")  # The bundler runs llvm-objcopy.
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(CPack)
endif()
