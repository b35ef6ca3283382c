#pragma once

#include <array>

#include "findings/finding.hpp"

namespace mxv::emulator {

/// The host's call stack at some moment. Taking it is cheap; only `lines` reads debug information.
class HostCall {
 public:
  static HostCall here();
  /// In a signal handler, for the instruction that faulted.
  static HostCall at_fault(const void* instruction);
  /// An interpreter says which of its program's lines this thread is running. An empty file withdraws it.
  static void set_interpreted_line(SourceLocation line);

  /// The innermost line outside this library that has one, as `what`, and the callers that it was inlined into.
  std::vector<SourceLocation> lines(std::string_view what) const;

 private:
  std::array<void*, 20> frames_{};
  SourceLocation interpreted_;
};

}  // namespace mxv::emulator
