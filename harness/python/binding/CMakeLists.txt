# mxverify._core. A wheel builds it with the rest; on its own, this folder builds it against an installed mxverify.
cmake_minimum_required(VERSION 3.25)
if(NOT TARGET mxv::diagnose)
  project(mxverify_binding LANGUAGES CXX)
  find_package(mxverify REQUIRED)
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind REQUIRED CONFIG)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS module.cpp)
target_link_libraries(_core PRIVATE mxv::diagnose mxv::operations mxv::io)
install(TARGETS _core DESTINATION . COMPONENT runtime)
