// What the test and a compiled witness agree on.
#pragma once

#include <cstdint>

namespace mxv::witness {

inline constexpr int kInputCount = 512;
inline constexpr int kWorkgroupSize = 128;
inline constexpr int kMostSlots = 256;

/// Three operands of each type. Narrower integers are the low bits of the wide ones.
struct Input {
  uint64_t integer[3];
  double f64[3];
  float f32[3];
  uint16_t f16[3];
  uint16_t bf16[3];
};

/// One expression of a function. Each thread stores one result for it.
struct Slot {
  const char* text;
  /// Both are 0 for an integer.
  int exponent_bits;
  int mantissa_bits;
  /// The error allowed, in units in the last place.
  uint64_t ulps;
};

/// Results lie slot by slot: that of input i in slot s is at s * input_count + i.
struct Function {
  const char* name;
  /// Returns the number of slots.
  int (*run_on_host)(const Input* inputs, uint64_t* results, Slot* slots);
  void (*launch)(const Input* inputs, uint64_t* results);
  const Function* next;
};

}  // namespace mxv::witness
