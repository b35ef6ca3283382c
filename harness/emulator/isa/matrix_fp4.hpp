#pragma once

#include "emulator/registers.hpp"

namespace mxv::emulator::isa {

struct Fp4Product {
  /// Four registers each.
  const Row* a;
  const Row* b;
  /// One byte in each lane.
  const Row* a_scale;
  const Row* b_scale;
  /// The same rows as `d`, or apart from them.
  const Row* c;
  Row* d;
};

/// FP4 times FP4, with `size` 16 or 32. It gives the bits that the general matrix instruction would, sooner.
using Fp4Multiplier = void (*)(const Fp4Product&);
Fp4Multiplier fp4_multiplier(unsigned size);

}  // namespace mxv::emulator::isa
