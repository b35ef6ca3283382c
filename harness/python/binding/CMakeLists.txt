# mxverify._core. A wheel builds it with the rest; on its own, this folder builds it against the tree MXV_BUILD.
cmake_minimum_required(VERSION 3.25)
if(NOT TARGET mxv::diagnose)
  project(mxverify_binding LANGUAGES CXX)
  foreach(package Threads fmt ZLIB OpenSSL Eigen3 nlohmann_json)
    find_package(${package} REQUIRED)
  endforeach()
  include(${MXV_BUILD}/binding_targets.cmake)
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind REQUIRED CONFIG)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS module.cpp)
target_link_libraries(_core PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,mxv::operation_records>")
install(TARGETS _core DESTINATION . COMPONENT runtime)
