#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "check/entry.hpp"
#include "check/worker/device.hpp"
#include "findings/activity.hpp"

namespace mxv::check {

struct Argument {
  void* pointer = nullptr;
  std::size_t size = 0;
  /// False if this is the previous call's buffer again.
  bool fresh = true;
  /// False if it also holds the same bytes.
  bool rewritten = true;
};

struct Invocation {
  Entry entry = Entry::gemm;
  /// The buffers, in the order of the entry point's parameters.
  std::vector<Argument> arguments;
  int m = 0;
  int n = 0;
  int k = 0;
  /// If set, `mxv_gemm_splits` is called with this count in place of `mxv_gemm`.
  std::optional<int> splits;
};

struct Returned {
  enum class Status { launched, declined, failed };

  /// `failed` means that there is no output to judge, and that a finding says why.
  Status status = Status::launched;
  /// The contiguous output, if the subject did not write it into the last argument. Valid until the next call.
  const void* result = nullptr;
  Activity activity;
};

/// The code under test, as the worker process sees it.
class Subject {
 public:
  virtual ~Subject() = default;

  struct Loaded {
    /// Empty if loading failed; then a finding says why.
    std::vector<Entry> entries;
    Activity activity;
  };

  /// Called once, after the device's runtime has been loaded. May throw CannotCheck.
  virtual Loaded load(Device& device) = 0;

  virtual Returned invoke(const Invocation& invocation) = 0;

  /// The worker is done with an argument's buffer. A subject that still refers to it calls `device.release` later.
  virtual void release(Device& device, void* pointer) { device.release(pointer); }
};

/// The whole of a worker process: answers the checker on inherited descriptors until it hangs up, then exits.
[[noreturn]] void serve(Subject& subject);

}  // namespace mxv::check
