if(NOT MXV_HAS_EMULATOR)
  return()
endif()

function(mxv_ask_llvm result)
  execute_process(COMMAND ${MXV_LLVM_CONFIG} --link-static ${ARGN} OUTPUT_VARIABLE answer COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer UNIX_COMMAND "${answer}")
  set(${result} ${answer} PARENT_SCOPE)
endfunction()

# Linked statically: it starts faster, and cannot clash with the LLVM inside Triton.
mxv_ask_llvm(llvm_libraries --libfiles amdgpudisassembler object debuginfodwarf binaryformat demangle)
mxv_ask_llvm(llvm_include --includedir)
set(MXV_LLVM_INCLUDE_DIR ${llvm_include} CACHE INTERNAL "")
find_package(ZLIB REQUIRED)
find_library(MXV_ZSTD zstd REQUIRED)

mxv_library(emulator PUBLIC mxv::findings PRIVATE ${llvm_libraries} ZLIB::ZLIB ${MXV_ZSTD})
file(GLOB loader CONFIGURE_DEPENDS loader/*.cpp)
set_source_files_properties(${loader} PROPERTIES COMPILE_OPTIONS "-isystem;${llvm_include}")

# A helper that is not inlined into a CPU path's copy stays portable code, and clang's `flatten` goes one level deep.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # The rare instructions' loops do not vectorise, and need not.
  target_compile_options(mxv_emulator PRIVATE -Wno-pass-failed)
  set_source_files_properties(
    staging.cpp transfer.cpp isa/division.cpp isa/float.cpp isa/global_memory.cpp isa/integer.cpp isa/lds.cpp
    isa/matrix.cpp isa/matrix_fp4.cpp isa/narrow_formats.cpp isa/transcendental.cpp isa/vector_execute.cpp
    PROPERTIES COMPILE_OPTIONS "-mllvm;-inline-threshold=1500")
endif()
