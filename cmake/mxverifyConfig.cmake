# find_package(mxverify). docs/cpp.md lists the targets.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(fmt)
find_dependency(ZLIB)
# Only mxv::matcher needs GoogleTest, which is the project's own to find or fetch.
include(${CMAKE_CURRENT_LIST_DIR}/targets.cmake)

if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/cuda.cmake)
  find_package(CUDAToolkit QUIET)
  if(TARGET CUDA::cudart_static)
    include(${CMAKE_CURRENT_LIST_DIR}/cuda.cmake)
  endif()
endif()

foreach(mxverify_component IN LISTS mxverify_FIND_COMPONENTS)
  if(TARGET mxv::${mxverify_component})
    set(mxverify_${mxverify_component}_FOUND TRUE)
  elseif(mxverify_FIND_REQUIRED_${mxverify_component})
    set(mxverify_FOUND FALSE)
    set(mxverify_NOT_FOUND_MESSAGE "This installation of mxverify has no mxv::${mxverify_component}")
  endif()
endforeach()

# mxverify_add_test(FILE [NAME name] [ARGS arguments...])
# A ctest that runs `mxverify check FILE ARGS`. FILE may also be a shared library target. "Could not check" fails.
function(mxverify_add_test file)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME" "ARGS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "mxverify_add_test takes one file, and options for mxverify after ARGS: "
                        "${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT arg_NAME)
    set(arg_NAME mxverify.${file})
  endif()
  if(TARGET ${file})
    set(file $<TARGET_FILE:${file}>)
  else()
    get_filename_component(file ${file} ABSOLUTE)
  endif()
  add_test(NAME ${arg_NAME} COMMAND mxv::mxverify check ${file} ${arg_ARGS})
  set_tests_properties(${arg_NAME} PROPERTIES LABELS mxverify)
endfunction()
