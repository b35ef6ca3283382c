// What mxverify_runner/worker_library.py calls through ctypes.
#pragma once

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(default)
extern "C" {

struct MxvPythonBuffer {
  void* pointer;
  std::size_t size;
  /// False if it holds the same bytes as in the previous call.
  bool rewritten;
};

/// Imports the submission. False if it cannot be called.
using MxvPythonLoad = bool (*)();
/// Takes A, B_q, B_shuffle and B_scale_sh. Returns the contiguous output, or null if there is none to judge.
using MxvPythonInvoke = const void* (*)(const MxvPythonBuffer* buffers, int m, int n, int k);
/// Hands over a buffer, which goes back through `mxv_python_release` once the submission has let go of it.
using MxvPythonRelease = void (*)(void* pointer);

/// Answers the checker until it hangs up, then ends the process.
[[noreturn]] void mxv_python_serve(MxvPythonLoad load, MxvPythonInvoke invoke, MxvPythonRelease release);
/// `category` is "error" or "warning" for a finding, or else "modelled" or "note".
void mxv_python_report(const char* category, const char* kind, const char* message, const char* site);
void mxv_python_release(void* pointer);

// The model, on dense row-major arrays. Each function returns null, or else what is wrong with its arguments.

const char* mxv_model_quantize(const float* x, std::size_t rows, std::size_t k, uint8_t* data, uint8_t* scale);
/// Makes bf16 values that quantise to `data` and `scale` without being equal to them, as real weights are.
const char* mxv_model_unquantize(const uint8_t* data, const uint8_t* scale, std::size_t rows, std::size_t k,
                                 uint16_t* x);
const char* mxv_model_gemm(const uint8_t* a, const uint8_t* a_scale, const uint8_t* b, const uint8_t* b_scale,
                           std::size_t m, std::size_t n, std::size_t k, uint16_t* c);
const char* mxv_model_padded_shape(const char* layout, std::size_t rows, std::size_t cols, int64_t* shape);
/// For each stored byte, the flat index that it comes from, or -1 for padding.
const char* mxv_model_source_indices(const char* layout, std::size_t rows, std::size_t cols, int64_t* sources);
}
#pragma GCC visibility pop
