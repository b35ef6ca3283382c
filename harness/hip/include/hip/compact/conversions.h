// Reinterpreting bits, and conversions with a named rounding: _rn to nearest, _rz toward zero, _rd down, _ru up.
#pragma once

#include <hip/hip_common.h>

__MXV_DEVICE int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
__MXV_DEVICE unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
__MXV_DEVICE float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
__MXV_DEVICE float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
__MXV_DEVICE long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
__MXV_DEVICE double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
__MXV_DEVICE int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
__MXV_DEVICE int __double2loint(double x) { return __double_as_longlong(x); }
__MXV_DEVICE double __hiloint2double(int high, int low) {
  return __longlong_as_double((unsigned long long)high << 32 | unsigned(low));
}

namespace __mxv {

/// Rounds `x` to a float type whose bits are a `Bits`: down if `direction` is negative, and otherwise up.
template <class Float, class Bits>
__MXV_BOTH Float round_toward(double x, double direction) {
  const Float nearest = x;
  const bool down = direction < 0;
  if (!(down ? double(nearest) > x : double(nearest) < x)) return nearest;
  const bool away_from_zero = down == (x < 0);
  return __builtin_bit_cast(Float, Bits(__builtin_bit_cast(Bits, nearest) + (away_from_zero ? 1 : -1)));
}

}  // namespace __mxv

#define __MXV_TO_INTEGER(name, From, To)                                       \
  __MXV_DEVICE To name##_rn(From x) { return __builtin_elementwise_rint(x); }  \
  __MXV_DEVICE To name##_rz(From x) { return x; }                              \
  __MXV_DEVICE To name##_rd(From x) { return __builtin_elementwise_floor(x); } \
  __MXV_DEVICE To name##_ru(From x) { return __builtin_elementwise_ceil(x); }
__MXV_TO_INTEGER(__float2int, float, int)
__MXV_TO_INTEGER(__float2uint, float, unsigned)
__MXV_TO_INTEGER(__float2ll, float, long long)
__MXV_TO_INTEGER(__float2ull, float, unsigned long long)
__MXV_TO_INTEGER(__double2int, double, int)
__MXV_TO_INTEGER(__double2uint, double, unsigned)
__MXV_TO_INTEGER(__double2ll, double, long long)
__MXV_TO_INTEGER(__double2ull, double, unsigned long long)

#define __MXV_TO_FLOAT(name, From, To, Float, Bits)                                                          \
  __MXV_OPTIONAL __MXV_BOTH To name##_rn(From x) { return Float(x); }                                        \
  __MXV_OPTIONAL __MXV_BOTH To name##_rz(From x) { return __mxv::round_toward<Float, Bits>(x, -double(x)); } \
  __MXV_OPTIONAL __MXV_BOTH To name##_rd(From x) { return __mxv::round_toward<Float, Bits>(x, -1); }         \
  __MXV_OPTIONAL __MXV_BOTH To name##_ru(From x) { return __mxv::round_toward<Float, Bits>(x, 1); }
__MXV_TO_FLOAT(__double2float, double, float, float, unsigned)
__MXV_TO_FLOAT(__int2float, int, float, float, unsigned)
__MXV_TO_FLOAT(__uint2float, unsigned, float, float, unsigned)

__MXV_DEVICE float __ll2float_rn(long long x) { return x; }
__MXV_DEVICE float __ull2float_rn(unsigned long long x) { return x; }
__MXV_DEVICE double __int2double_rn(int x) { return x; }
__MXV_DEVICE double __uint2double_rn(unsigned x) { return x; }
__MXV_DEVICE double __ll2double_rn(long long x) { return x; }
__MXV_DEVICE double __ull2double_rn(unsigned long long x) { return x; }
