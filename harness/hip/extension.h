// What the emulator's HIP runtime offers beyond HIP. A caller looks these up with dlsym: a real runtime has none.
// Functions that return int give 0 on success. Returned text is valid until the next call of any of them.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "findings/byte_state.h"

extern "C" {

/// Changes the settings that the JSON object names. They are the fields of `Settings` in findings/settings.hpp.
/// The variable MXVERIFY_SETTINGS does the same at the start.
int mxv_emu_configure(const char* json);

/// Allocates zeroed memory whose untouched pages cost nothing. The host may read and write it; hipFree releases it.
int mxv_emu_allocate_sparse(void** pointer, size_t size);

/// Names the allocation at `pointer` in findings. A store into a read-only one is an `input-modified` error.
int mxv_emu_describe(const void* pointer, const char* name, int read_only);

/// Declares bytes undefined: those whose `mask` byte is not 0, or all if `mask` is null. `what` says what they are,
/// such as "scale padding". Memory from hipMalloc starts undefined; HIP's copies and memsets carry and set the state.
int mxv_emu_mark_undefined(const void* pointer, size_t size, const uint8_t* mask, const char* what);

/// Declares bytes defined, after the host has written them through a plain pointer.
int mxv_emu_mark_defined(const void* pointer, size_t size);

/// Declares bytes a result: those whose `mask` byte is not 0, or all if `mask` is null. Each UNDEFINED, STRAY or
/// UNSPECIFIED value among them becomes a finding that says where it came from. `states`, if not null, receives the
/// MxvByteState bits of all `size` bytes; they are 0 when the sanitizers are off.
int mxv_emu_inspect_output(const void* pointer, size_t size, const uint8_t* mask, uint8_t* states);

// For a tensor library whose operators run on the CPU in the place of kernels. `stream` is a hipStream_t.

/// Like hipMalloc, but the host may touch the memory, and a capture allows it.
int mxv_emu_allocate_tensor(void** pointer, size_t size, void* stream);
/// Lets the host touch the device memory at `pointer` from now on, as if it came from `mxv_emu_allocate_tensor`.
int mxv_emu_adopt_tensor(const void* pointer);
/// Does not wait. If `reusable`, the next tensor on `stream` counts as the same memory, as under a caching allocator.
int mxv_emu_release_tensor(void* pointer, void* stream, int reusable);

/// Names the line of an interpreted program that this thread's next calls come from, until `file` is empty.
int mxv_emu_set_call_site(const char* file, unsigned line);

/// A strided tensor. Strides are in bytes. One that is empty, or not on the device, is ignored.
struct MxvView {
  const void* data;
  size_t element_size;
  size_t rank;
  const int64_t* sizes;
  const int64_t* strides;
  int written;
};

/// Runs the stream's pending work, and declares that `what` comes next on it and uses these views. It is checked
/// against other streams as a kernel is. `file` may be null.
int mxv_emu_use(void* stream, const MxvView* views, size_t count, const char* what, const char* file, unsigned line);
int mxv_emu_mark_view_defined(const MxvView* view);
/// Gives the MxvByteState bits of all its bytes together.
int mxv_emu_view_state(const MxvView* view, uint8_t* bits);
/// As `mxv_emu_inspect_output`, but bytes that were never written are a finding too.
int mxv_emu_inspect_view(const MxvView* view, const char* what, const char* file, unsigned line);
/// Adds the state of the byte at `from`, with its origin, to the masked bytes. No value changes.
int mxv_emu_copy_state(void* to, size_t size, const uint8_t* mask, const void* from);

struct MxvBytes {
  const void* data;
  size_t size;
};

/// Starts to record what launches and copies make of these inputs, and forgets any earlier recording. No inputs stop
/// it.
int mxv_emu_record(const MxvBytes* inputs, size_t count);

/// All that has gone into these bits of the four bytes at `pointer`, as JSON: the `Slice` of findings/slice.hpp.
const char* mxv_emu_trace(const void* pointer, uint32_t bits);

/// What happened since the last call, as JSON: the `Activity` of findings/activity.hpp.
/// A launch that hangs, traps or meets something unsupported is not `completed`, and has a finding that says why.
const char* mxv_emu_take_report(void);

/// Every kernel launched so far, as JSON: [{"kernel", "instructions": [{"offset", "text", "source", "reached"}],
/// "identity"}].
/// Unless `in_full`, null stands for an instruction that has been reached.
const char* mxv_emu_listing(int in_full);

/// What all calls so far have left behind, as JSON: the `Residue` of findings/activity.hpp.
const char* mxv_emu_residue(void);

/// With a null `image`, what is modelled: {"groups": [{"name", "evidence", "mnemonics"}]}. Otherwise decodes a code
/// object, bundle or host library without running it: {"kernels": [{"kernel", "instructions", "mnemonics": {name:
/// count}, "unsupported": [{"offset", "text", "reason"}]}]}, or {"error": why}.
const char* mxv_emu_isa(const void* image, size_t size);
}
