// Floats of 8 bits or fewer in software, for host code and for the formats that gfx950 cannot convert.
#pragma once

#include <hip/hip_common.h>

namespace __mxv {

struct Minifloat {
  int mantissa_bits;
  int bias;
  /// The code of the largest finite value.
  unsigned largest;

  __MXV_BOTH double decode(unsigned magnitude) const {
    const int exponent = magnitude >> mantissa_bits;
    const unsigned one = 1u << mantissa_bits;
    return __builtin_ldexp(exponent ? magnitude % one + one : magnitude * 2, exponent - bias - mantissa_bits);
  }

  /// Rounds to nearest, ties to even, and saturates.
  __MXV_BOTH unsigned encode(double magnitude) const {
    if (!(magnitude < decode(largest))) return largest;
    int exponent = 1;
    while (magnitude >= __builtin_ldexp(2, exponent - bias)) ++exponent;
    const unsigned steps = __builtin_rint(__builtin_ldexp(magnitude, mantissa_bits + bias - exponent));
    return ((exponent - 1) << mantissa_bits) + steps;
  }
};

}  // namespace __mxv
