# Finds LLVM 20 or newer. Without it there is no emulator, and the rest still builds: a GPU machine needs none.
# Sets MXV_HAS_EMULATOR, MXV_LLVM_CONFIG and MXV_CLANG.

function(mxv_accept_llvm result candidate)
  execute_process(COMMAND ${candidate} --version OUTPUT_VARIABLE version ERROR_QUIET)
  if(NOT version VERSION_GREATER_EQUAL 20)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

option(MXV_EMULATOR "Build the gfx950 emulator where LLVM is found" ON)
set(MXV_HAS_EMULATOR FALSE)
if(MXV_EMULATOR)
  find_program(MXV_LLVM_CONFIG NAMES llvm-config-22 llvm-config-21 llvm-config-20 llvm-config
               VALIDATOR mxv_accept_llvm)
  if(MXV_LLVM_CONFIG)
    execute_process(COMMAND ${MXV_LLVM_CONFIG} --bindir OUTPUT_VARIABLE llvm_bin OUTPUT_STRIP_TRAILING_WHITESPACE)
    find_program(MXV_CLANG clang++ HINTS ${llvm_bin} NO_DEFAULT_PATH)
  endif()
  if(MXV_CLANG)
    set(MXV_HAS_EMULATOR TRUE)
  else()
    message(WARNING "No LLVM 20 or newer with clang was found, so this build has no emulator. "
                    "On Debian, install clang-22, clang-tools-22, lld-22 and llvm-22-dev.")
  endif()
endif()

# clang vectorises the emulator's lane loops better than g++ does, so it is the default host compiler.
if(MXV_HAS_EMULATOR AND NOT CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  set(CMAKE_CXX_COMPILER ${MXV_CLANG})
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2" CACHE STRING "Flags of a release build")
