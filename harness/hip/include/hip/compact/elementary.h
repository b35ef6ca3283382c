// Exponentials, logarithms, powers and their kin in double, by plain series: short and accurate rather than fast.
#pragma once

#include <hip/hip_common.h>

// -ffast-math would cancel the terms that carry rounding errors.
#define __MXV_AS_WRITTEN _Pragma("clang fp reassociate(off) contract(off) reciprocal(off)")

namespace __mxv::math {

/// A number of about 106 bits.
struct Wide {
  double high;
  double low;
};

constexpr Wide kLn2 = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
constexpr Wide kLog2E = {0x1.71547652b82fep0, 0x1.777d0ffda0d24p-56};
constexpr Wide kLog2Of10 = {0x1.a934f0979a371p1, 0x1.7f2495fb7fa6dp-53};
constexpr Wide kLog10Of2 = {0x1.34413509f79ffp-2, -0x1.9dc1da994fd21p-59};
constexpr double kInfinity = __builtin_bit_cast(double, 0x7ffull << 52);
constexpr double kNan = __builtin_bit_cast(double, 0xfffull << 51);

__device__ inline Wide multiply(Wide a, Wide b) {
  __MXV_AS_WRITTEN
  const double high = a.high * b.high;
  if (!__builtin_isfinite(high)) return {high, 0};
  return {high, __builtin_fma(a.high, b.high, -high) + (a.high * b.low + a.low * b.high)};
}

/// `large` must be 0, or at least as large as `small`.
__device__ inline Wide add(double large, Wide small) {
  __MXV_AS_WRITTEN
  const double high = large + small.high;
  return {high, (large - high) + small.high + small.low};
}

__device__ inline double rounded(Wide x) { return x.high + x.low; }

/// x/3 + x^2/5 + x^3/7 ..., the tail of both atanh and atan.
template <int kTerms>
__device__ inline double odd_series(double x) {
  double sum = 0;
#pragma unroll
  for (int n = kTerms; n > 0; --n) sum = (sum + 1.0 / (2 * n + 1)) * x;
  return sum;
}

/// For |x| up to 0.7.
__device__ inline double expm1_near_zero(double x) {
  double sum = 0;
#pragma unroll
  for (int n = 18; n > 1; --n) sum = (sum + 1) * x * (1.0 / n);
  return x == 0 ? x : __builtin_fma(sum, x, x);
}

__device__ inline double exp2(Wide x) {
  __MXV_AS_WRITTEN
  if (!(__builtin_fabs(x.high) < 1100)) return x.high < 0 ? 0 : x.high + kInfinity;
  const double whole = __builtin_rint(x.high);
  return __builtin_ldexp(1 + expm1_near_zero(rounded(multiply({x.high - whole, x.low}, kLn2))), int(whole));
}

__device__ inline Wide wide_log2(double x) {
  __MXV_AS_WRITTEN
  if (!(x > 0 && x < kInfinity)) return {x == 0 ? -kInfinity : x < 0 ? kNan : x, 0};
  int exponent;
  double m = __builtin_frexp(x, &exponent);
  if (m < 0.7071) m *= 2, --exponent;
  // log(m) = 2 atanh(s), where s = (m - 1) / (m + 1).
  const Wide divisor = add(2, {m - 1, 0});
  const double s = (m - 1) / divisor.high;
  const double s_low = (__builtin_fma(-s, divisor.high, m - 1) - s * divisor.low) / divisor.high;
  const Wide log_m = add(2 * s, {2 * s * odd_series<12>(s * s), 2 * s_low * (1 + s * s)});
  return add(exponent, multiply(log_m, kLog2E));
}

__device__ inline double exp2(double x) { return exp2(Wide{x, 0}); }
__device__ inline double exp(double x) { return exp2(multiply({x, 0}, kLog2E)); }
__device__ inline double exp10(double x) { return exp2(multiply({x, 0}, kLog2Of10)); }
__device__ inline double expm1(double x) { return __builtin_fabs(x) < 0.7 ? expm1_near_zero(x) : exp(x) - 1; }
__device__ inline double log2(double x) { return rounded(wide_log2(x)); }
__device__ inline double log(double x) { return rounded(multiply(wide_log2(x), kLn2)); }
__device__ inline double log10(double x) { return rounded(multiply(wide_log2(x), kLog10Of2)); }

__device__ inline double log1p(double x) {
  __MXV_AS_WRITTEN
  const double sum = 1 + x;
  if (sum == 1) return x;
  return sum > 0 && sum < 0x1p53 ? log(sum) + (x - (sum - 1)) / sum : log(sum);
}

__device__ inline double pow(double x, double y) {
  if (y == 0 || x == 1 || (x == -1 && __builtin_isinf(y))) return 1;
  const bool whole = __builtin_trunc(y) == y;
  if (x < 0 && x > -kInfinity && !whole) return kNan;
  const double magnitude = exp2(multiply({y, 0}, wide_log2(__builtin_fabs(x))));
  return whole && __builtin_trunc(y / 2) != y / 2 ? __builtin_copysign(magnitude, x) : magnitude;
}

__device__ inline double cbrt(double x) {
  constexpr Wide kThird = {0x1.5555555555555p-2, 0x1.5555555555555p-56};
  return __builtin_copysign(exp2(multiply(kThird, wide_log2(__builtin_fabs(x)))), x);
}

__device__ inline double hypot(double x, double y) {
  if (__builtin_isinf(x) || __builtin_isinf(y)) return kInfinity;
  int exponent;
  __builtin_frexp(__builtin_fmax(__builtin_fabs(x), __builtin_fabs(y)), &exponent);
  const double a = __builtin_ldexp(x, -exponent), b = __builtin_ldexp(y, -exponent);
  return __builtin_ldexp(__builtin_sqrt(__builtin_fma(a, a, b * b)), exponent);
}

/// e^x / 2, which is finite a little further than e^x.
__device__ inline double half_exp(double x) {
  const Wide power = multiply({x, 0}, kLog2E);
  return exp2(Wide{power.high - 1, power.low});
}

__device__ inline double sinh(double x) {
  const double a = __builtin_fabs(x), e = expm1(a);
  return __builtin_copysign(a > 20 ? half_exp(a) : (e + e / (e + 1)) / 2, x);
}
__device__ inline double cosh(double x) {
  const double a = __builtin_fabs(x), e = exp(a);
  return a > 20 ? half_exp(a) : (e + 1 / e) / 2;
}
__device__ inline double tanh(double x) {
  const double a = __builtin_fabs(x), e = expm1(2 * a);
  return __builtin_copysign(a > 20 ? 1 : e / (e + 2), x);
}
__device__ inline double asinh(double x) {
  const double a = __builtin_fabs(x);
  return __builtin_copysign(a > 0x1p28 ? log(a) + kLn2.high : log1p(a + a * a / (1 + __builtin_sqrt(1 + a * a))), x);
}
__device__ inline double acosh(double x) {
  if (x < 1) return kNan;
  return x > 0x1p28 ? log(x) + kLn2.high : log1p(x - 1 + __builtin_sqrt(__builtin_fma(x, x, -1)));
}
__device__ inline double atanh(double x) {
  const double a = __builtin_fabs(x);
  return __builtin_copysign(log1p(2 * a / (1 - a)) / 2, x);
}

/// e^(-x^2) / sqrt(pi)
__device__ inline double gaussian(double x) {
  return exp2(multiply(multiply({-x, 0}, {x, 0}), kLog2E)) * 0x1.20dd750429b6dp-1;
}

/// For |x| below 1.
__device__ inline double erf_near_zero(double x) {
  double sum = 1;
  for (int n = 22; n > 0; --n) sum = 1 + sum * (2 * x * x) / (2 * n + 1);
  return x * (2 * sum * gaussian(x));
}

/// Laplace's continued fraction, for x from 1 on.
__device__ inline double erfc_far_from_zero(double x) {
  double divisor = x;
  for (int n = 220; n > 0; --n) divisor = x + 0.5 * n / divisor;
  return gaussian(x) / divisor;
}

__device__ inline double erf(double x) {
  return __builtin_fabs(x) < 1 ? erf_near_zero(x) : __builtin_copysign(1 - erfc_far_from_zero(__builtin_fabs(x)), x);
}
__device__ inline double erfc(double x) { return x >= 1 ? erfc_far_from_zero(x) : 1 - erf(x); }

__device__ inline int ilogb(double x) {
  if (x == 0 || __builtin_isnan(x)) return -__INT_MAX__ - 1;
  if (__builtin_isinf(x)) return __INT_MAX__;
  int exponent;
  __builtin_frexp(x, &exponent);
  return exponent - 1;
}

struct Division {
  double remainder;
  unsigned low_quotient_bits;
};

/// Long division of |x| by |y|, which is exact.
__device__ inline Division divide(double x, double y) {
  Division result = {__builtin_fabs(x), 0};
  y = __builtin_fabs(y);
  if (!(y > 0) || !__builtin_isfinite(x)) return {kNan, 0};
  while (result.remainder >= y) {
    int shift = ilogb(result.remainder) - ilogb(y);
    if (__builtin_ldexp(y, shift) > result.remainder) --shift;
    result.remainder -= __builtin_ldexp(y, shift);
    if (shift < 31) result.low_quotient_bits += 1u << shift;
  }
  return result;
}

__device__ inline double fmod(double x, double y) { return __builtin_copysign(divide(x, y).remainder, x); }

__device__ inline double remainder(double x, double y) {
  const Division down = divide(x, y);
  const double other = __builtin_fabs(y) - down.remainder;
  const bool round_up = other < down.remainder || (other == down.remainder && down.low_quotient_bits % 2);
  const double magnitude = round_up ? -other : down.remainder;
  return __builtin_signbit(x) ? -magnitude : magnitude;
}

}  // namespace __mxv::math
