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
}
#pragma GCC visibility pop
