// A quantising kernel spends more time in v_cvt_scalef32_pk_fp4_bf16 than in any other vector instruction. For all
// but the extreme scales, its result follows from a difference of bit patterns, which takes half the vector width.
#pragma once

#include "emulator/isa/vector_alu.hpp"

namespace mxv::emulator::isa {

/// Does nothing, and gives false, if a scale is so small that denormals count or so large that infinity is in range.
inline bool narrow_bf16_by_bits(const LaneIo& io) {
  using Words = u32 __attribute__((vector_size(64)));
  using Halves = i16 __attribute__((vector_size(64)));
  constexpr u32 kExponentBits = 0x7F800000;
  constexpr u32 kLeast = 3U << 23;
  constexpr u32 kMost = 251U << 23;
  const Row& scales = *io.sources[1];
  if (!all_lanes(scales, [](u32 scale) { return (scale & kExponentBits) - kLeast <= kMost - kLeast; })) return false;

#pragma GCC unroll 4
  for (unsigned lane = 0; lane < kWaveSize; lane += sizeof(Words) / sizeof(u32)) {
    Halves values;
    Words scale;
    std::memcpy(&values, &(*io.sources[0])[lane], sizeof values);
    std::memcpy(&scale, &scales[lane], sizeof scale);
    scale &= kExponentBits;
    // The quotient's bits less those of 1.0. Each code from 1.0 up is 64 further, and ties go to the even one.
    const Halves above = (values & 0x7FFF) - reinterpret_cast<Halves>(scale | scale >> 16);
    // Codes are negative here, since a comparison that holds gives -1.
    const Halves from_one = (-96 - above - (above >> 6 & 1)) >> 6;
    // Up to 1.0, there is one step above 0.25 and another at 0.75.
    const Halves to_one = (above > -256) + (above > -65);
    const Halves negated = from_one < to_one ? from_one : to_one;
    const auto codes = reinterpret_cast<Words>((values >> 12 & 8) - (negated > -7 ? negated : -7));
    Words result;
    std::memcpy(&result, &(*io.result)[lane], sizeof result);
    result = ((codes | codes >> 12) & 0xFF) << io.field.shift | (result & ~io.field.mask());
    std::memcpy(&(*io.result)[lane], &result, sizeof result);
  }
  return true;
}

}  // namespace mxv::emulator::isa
