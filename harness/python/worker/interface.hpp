// What mxverify_runner/worker_library.py calls through ctypes.
#pragma once

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(default)
extern "C" {

struct MxvPythonBuffer {
  /// Null for an output that the function returns. `invoke` then sets it.
  void* pointer;
  /// False if it holds the same bytes as in the previous call.
  bool rewritten;
};

/// Imports the file, and gives a `protocol::Export` as JSON; or an empty text if there is nothing to call.
using MxvPythonLoad = const char* (*)();
/// Takes a `protocol::Request` as JSON, and one buffer for each of its own. False if there is no output to judge.
using MxvPythonInvoke = bool (*)(const char* request, MxvPythonBuffer* buffers);
/// As `Adapter::let_go`. What is still held goes back later, through `mxv_python_release`.
using MxvPythonLetGo = bool (*)(void* pointer);

/// Answers the checker until it hangs up, then ends the process.
[[noreturn]] void mxv_python_serve(MxvPythonLoad load, MxvPythonInvoke invoke, MxvPythonLetGo let_go);

/// `category` is "finding", with the finding as JSON, or else "modelled", "note" or "bad input".
void mxv_python_report(const char* category, const char* text);
void mxv_python_release(void* pointer);
}
#pragma GCC visibility pop
