#pragma once

#include <string>

#include "emulator/workgroup.hpp"

namespace mxv::emulator {

/// Who did something: an instruction, in one wave of one workgroup.
struct Place {
  static constexpr int kWholeWave = -1;

  const Program* program = nullptr;
  const KernelInfo* kernel = nullptr;
  uint32_t op = 0;
  Dim3 workgroup;
  uint8_t wave = 0;
  int8_t lane = kWholeWave;

  Place() = default;
  Place(const Wave& wave, const Op& op, int lane = kWholeWave);

  explicit operator bool() const { return program != nullptr; }
  Place in_lane(unsigned other) const;

  // These read debug information, which only one thread may do at a time.

  /// Kernel, source line, instruction, workgroup, wave and lane.
  std::string describe() const;
  /// The same for all copies of one line of source.
  std::string site() const;
  /// Adds its line, as `what`, and that line's callers.
  void add_lines(std::string_view what, std::vector<SourceLocation>& to) const;
};

/// Such as "c+4096" or "a-16".
std::string describe_offset(std::string_view buffer, uint64_t offset);

}  // namespace mxv::emulator
