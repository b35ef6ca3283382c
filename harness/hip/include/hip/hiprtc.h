// Compiling device code while the program runs.
#pragma once

#include <stddef.h>

// clang-format off
#define __MXV_HIPRTC_RESULTS(X) \
  X(HIPRTC_SUCCESS, 0) \
  X(HIPRTC_ERROR_INVALID_INPUT, 3) \
  X(HIPRTC_ERROR_INVALID_PROGRAM, 4) \
  X(HIPRTC_ERROR_INVALID_OPTION, 5) \
  X(HIPRTC_ERROR_COMPILATION, 6) \
  X(HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION, 8) \
  X(HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION, 9) \
  X(HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID, 10) \
  X(HIPRTC_ERROR_INTERNAL_ERROR, 11)
// clang-format on

enum hiprtcResult {
#define __MXV_ENUMERATOR(name, value) name = value,
  __MXV_HIPRTC_RESULTS(__MXV_ENUMERATOR)
#undef __MXV_ENUMERATOR
};

using hiprtcProgram = struct _hiprtcProgram*;

#pragma GCC visibility push(default)
extern "C" {
const char* hiprtcGetErrorString(hiprtcResult result);
hiprtcResult hiprtcVersion(int* major, int* minor);
hiprtcResult hiprtcCreateProgram(hiprtcProgram* program, const char* source, const char* name, int header_count,
                                 const char* const* headers, const char* const* header_names);
hiprtcResult hiprtcDestroyProgram(hiprtcProgram* program);
hiprtcResult hiprtcAddNameExpression(hiprtcProgram program, const char* expression);
hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int option_count, const char* const* options);
hiprtcResult hiprtcGetLoweredName(hiprtcProgram program, const char* expression, const char** symbol);
hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram program, size_t* size);
hiprtcResult hiprtcGetProgramLog(hiprtcProgram program, char* log);
hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, size_t* size);
hiprtcResult hiprtcGetCode(hiprtcProgram program, char* code);
}
#pragma GCC visibility pop
