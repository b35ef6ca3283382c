#pragma once

#include <string>

#include "emulator/workgroup.hpp"

namespace mxv::sanitizer {

using namespace emulator;

/// Who did something: an instruction, in one wave of one workgroup.
struct Place {
  static constexpr int whole_wave = -1;

  const Program* program = nullptr;
  const KernelInfo* kernel = nullptr;
  uint32_t op = 0;
  Dim3 workgroup;
  uint8_t wave = 0;
  int8_t lane = whole_wave;

  Place() = default;
  Place(const Wave& wave, const Op& op, int lane = whole_wave);

  explicit operator bool() const { return program != nullptr; }
  Place in_lane(unsigned other) const;

  // These two read debug information, which only one thread may do at a time.

  /// Kernel, source line, instruction, workgroup, wave and lane.
  std::string describe() const;
  /// The same for all copies of one line of source.
  std::string site() const;
};

/// Such as "c+4096" or "a-16".
std::string describe_offset(std::string_view buffer, uint64_t offset);

}  // namespace mxv::sanitizer
