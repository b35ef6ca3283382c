# Settings that all host code shares, and the function that makes a folder a library.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# The build tree has the shape of an installation, so the program finds its parts the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(MXV_PRIVATE_LIB_DIR ${PROJECT_BINARY_DIR}/lib/mxverify)
set(MXV_SHARE_DIR ${PROJECT_BINARY_DIR}/share/mxverify)
file(MAKE_DIRECTORY ${MXV_PRIVATE_LIB_DIR} ${MXV_SHARE_DIR})

# Contraction would make results depend on the compiler and the CPU.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>"
                    "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno>")
if(MXV_SANITIZE)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${MXV_SANITIZE};-fno-sanitize-recover=all;-g1>")
  add_link_options(-fsanitize=${MXV_SANITIZE})
endif()
if(CMAKE_CXX_COMPILER STREQUAL MXV_CLANG)
  add_link_options(-fuse-ld=lld)
endif()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# Most of a file's compile time goes to these. Only clang precompiles them, so g++ still notices a missing #include.
set(MXV_COMMON_HEADERS <algorithm> <array> <chrono> <cmath> <filesystem> <fstream> <functional> <future> <map> <memory>
                       <numeric> <optional> <set> <span> <sstream> <string> <unordered_map> <vector> <fmt/core.h>
                       ${CMAKE_CURRENT_LIST_DIR}/instantiated.hpp)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")

# Takes what target_precompile_headers does.
function(mxv_precompile target)
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    target_precompile_headers(${target} ${ARGN})
  endif()
endfunction()

add_library(mxv_library_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
target_link_libraries(mxv_library_headers PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
mxv_precompile(mxv_library_headers PRIVATE ${MXV_COMMON_HEADERS})

# Where nothing is hot, optimising would more than double the build time.
find_package(CLI11 REQUIRED)
add_library(mxv_cold_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
target_link_libraries(mxv_cold_headers PRIVATE fmt::fmt nlohmann_json::nlohmann_json CLI11::CLI11)
target_compile_options(mxv_cold_headers PRIVATE -O0)
mxv_precompile(mxv_cold_headers PRIVATE ${MXV_COMMON_HEADERS} <CLI/App.hpp> <CLI/Config.hpp> <CLI/Formatter.hpp>)

function(mxv_cold target)
  target_compile_options(${target} PRIVATE -O0 -fPIC)
  mxv_precompile(${target} REUSE_FROM mxv_cold_headers)
endfunction()

# For files that call C functions without their headers, so with int for an enum and void* for any pointer.
function(mxv_calls_untyped_functions)
  if(MXV_SANITIZE MATCHES undefined AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=function)
  endif()
endfunction()

# Compiles a target's files in batches, which instantiate each template once. That halves a first build, and means that
# names in unnamed namespaces must be unique within a target. g++ and clang-tidy still see each file by itself.
function(mxv_batch target)
  if(MXV_BATCH AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
  endif()
endfunction()

# mxv_library(NAME [COLD] [PUBLIC libraries...] [PRIVATE libraries...])
# Makes mxv::NAME of every .cpp file in and below the current folder.
function(mxv_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg COLD "" "PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(mxv_${name} STATIC ${sources})
  add_library(mxv::${name} ALIAS mxv_${name})
  set_target_properties(mxv_${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(mxv_${name} PUBLIC cxx_std_20)
  target_include_directories(mxv_${name} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>"
                                                "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/harness>"
                                                "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/mxverify>")
  target_link_libraries(mxv_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  if(arg_COLD)
    mxv_cold(mxv_${name})
  else()
    mxv_precompile(mxv_${name} REUSE_FROM mxv_library_headers)
  endif()
  mxv_batch(mxv_${name})
endfunction()
