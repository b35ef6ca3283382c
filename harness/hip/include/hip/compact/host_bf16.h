// The helpers that clang calls when host code rounds to __bf16. libgcc has them only from version 13 on.
#pragma once

// A __bf16 comes back in the low bits of a float register. Naming the type here could make these call themselves.
extern "C" __attribute__((used, visibility("hidden"))) inline float __truncsfbf2(float x) {
  const unsigned bits = __builtin_bit_cast(unsigned, x);
  const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
  return __builtin_bit_cast(float, is_nan ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

extern "C" __attribute__((used, visibility("hidden"))) inline float __truncdfbf2(double x) {
  // Rounding to odd first keeps the second rounding right.
  const float nearest = x;
  unsigned bits = __builtin_bit_cast(unsigned, nearest);
  if (nearest != x) bits = (bits - (__builtin_fabs(nearest) > __builtin_fabs(x))) | 1;
  return __truncsfbf2(__builtin_bit_cast(float, bits));
}
