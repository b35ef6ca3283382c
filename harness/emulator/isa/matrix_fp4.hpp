#pragma once

#include "emulator/registers.hpp"

namespace mxv::emulator::isa {

/// Where the 16x16 and 32x32 instructions keep row `row` of C and D: its columns are consecutive lanes.
struct ResultRow {
  unsigned reg;
  unsigned lane;
};

constexpr ResultRow result_row(unsigned size, unsigned row) {
  return size == 16 ? ResultRow{row % 4, row / 4 * 16} : ResultRow{row / 8 * 4 + row % 4, row / 4 % 2 * 32};
}

struct Fp4Product {
  /// Four registers each.
  const Row* a;
  const Row* b;
  /// One byte in each lane.
  const Row* a_scale;
  const Row* b_scale;
  const Row* c;
  Row* d;
};

/// The fast twin of the general matrix instruction, for FP4 times FP4 with `size` 16 or 32. It does nothing and
/// gives false unless the scales lie close enough for float arithmetic to be exact.
using Fp4Multiplier = bool (*)(const Fp4Product&);
Fp4Multiplier fp4_multiplier(unsigned size);

}  // namespace mxv::emulator::isa
