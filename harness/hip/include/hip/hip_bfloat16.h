// hip_bfloat16, the older of HIP's two bf16 types: bits in a public member, and arithmetic through float.
#pragma once

#include <hip/hip_runtime.h>

struct hip_bfloat16 {
  enum truncate_t { truncate };

  unsigned short data;

  hip_bfloat16() = default;
  __MXV_BOTH explicit hip_bfloat16(float x) : hip_bfloat16(x, truncate) {
    const unsigned bits = __builtin_bit_cast(unsigned, x);
    if (~bits & 0x7f800000) data = (bits + 0x7fff + (data & 1)) >> 16;
  }
  __MXV_BOTH explicit hip_bfloat16(float x, truncate_t) {
    const unsigned bits = __builtin_bit_cast(unsigned, x);
    const bool low_bits_make_nan = !(~bits & 0x7f800000) && (bits & 0xffff);
    data = bits >> 16 | low_bits_make_nan;
  }

  __MXV_BOTH hip_bfloat16& operator=(const float& x) { return *this = hip_bfloat16(x); }
  __MXV_BOTH operator float() const { return __builtin_bit_cast(float, unsigned(data) << 16); }

  static __MXV_BOTH hip_bfloat16 round_to_bfloat16(float x) { return hip_bfloat16(x); }
  static __MXV_BOTH hip_bfloat16 round_to_bfloat16(float x, truncate_t) { return hip_bfloat16(x, truncate); }
};

#define __MXV_THROUGH_FLOAT(op)                                                                                      \
  __MXV_BOTH hip_bfloat16 operator op(hip_bfloat16 a, hip_bfloat16 b) { return hip_bfloat16(float(a) op float(b)); } \
  __MXV_BOTH hip_bfloat16& operator op## = (hip_bfloat16 & a, hip_bfloat16 b) { return a = a op b; }
__MXV_THROUGH_FLOAT(+)
__MXV_THROUGH_FLOAT(-)
__MXV_THROUGH_FLOAT(*)
__MXV_THROUGH_FLOAT(/)

__MXV_BOTH hip_bfloat16 operator+(hip_bfloat16 a) { return a; }
__MXV_BOTH hip_bfloat16 operator-(hip_bfloat16 a) { return a.data ^= 0x8000, a; }
__MXV_BOTH hip_bfloat16& operator++(hip_bfloat16& a) { return a += hip_bfloat16(1); }
__MXV_BOTH hip_bfloat16& operator--(hip_bfloat16& a) { return a -= hip_bfloat16(1); }

// The other comparisons go through float by themselves. These two hold for NaN, as they do in HIP.
__MXV_BOTH bool operator<=(hip_bfloat16 a, hip_bfloat16 b) { return !(a > b); }
__MXV_BOTH bool operator>=(hip_bfloat16 a, hip_bfloat16 b) { return !(a < b); }

namespace std {
__MXV_BOTH constexpr bool isinf(hip_bfloat16 a) { return (a.data & 0x7fff) == 0x7f80; }
__MXV_BOTH constexpr bool isnan(hip_bfloat16 a) { return (a.data & 0x7fff) > 0x7f80; }
}  // namespace std
