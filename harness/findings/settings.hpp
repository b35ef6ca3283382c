#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace mxv {

/// Replaces the instruction at `offset` from the kernel's entry with other assembly text. An empty text deletes it.
struct Patch {
  std::string kernel;
  uint64_t offset = 0;
  std::string text;

  bool operator==(const Patch&) const = default;
};

/// How the emulator runs.
struct Settings {
  /// Bounds are checked either way.
  bool sanitize = true;
  /// False leaves fresh device memory zero and untouched, for launches whose results nobody reads.
  bool poisons = true;
  /// 0 means one for each core.
  unsigned threads = 0;
  /// Wave instructions that one workgroup may execute before it counts as hung.
  uint64_t step_limit = 100'000'000;
  /// Bytes that may be allocated at once, sparse buffers aside.
  uint64_t memory_limit = uint64_t{16} << 30;
  /// Run only this many workgroups of a launch, the first and the last among them; 0 means all.
  uint64_t sample_workgroups = 0;
  /// Start the workgroups that a card would hold at once from the last to the first.
  bool descending = false;
  /// Wave instructions that launches may execute before the report is next taken; 0 means any number.
  uint64_t budget = 0;
  /// Someone takes the reports, so the runtime neither prints findings nor fails the process.
  bool supervised = false;
  std::vector<Patch> patches;
};

}  // namespace mxv
