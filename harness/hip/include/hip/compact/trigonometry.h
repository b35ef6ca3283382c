// The circular functions in double, and their inverses.
#pragma once

#include <hip/compact/elementary.h>

namespace __mxv::math {

constexpr double kPi = 0x1.921fb54442d18p1;
constexpr double kPiRest = 0x1.1a62633145c07p-53;

/// An angle as `quarter_turns` * pi/2 + `rest`, with |rest| at most pi/4.
struct Angle {
  int quarter_turns;
  double rest;
};

/// 64 bits of 2/pi, starting with the one worth 2^-(first + 1).
__device__ inline unsigned long long two_over_pi(int first) {
  static constexpr unsigned long long kWords[] = {0,
                                                  0xa2f9836e4e441529,
                                                  0xfc2757d1f534ddc0,
                                                  0xdb6295993c439041,
                                                  0xfe5163abdebbc561,
                                                  0xb7246e3a424dd2e0,
                                                  0x06492eea09d1921c,
                                                  0xfe1deb1cb129a73e,
                                                  0xe88235f52ebb4484,
                                                  0xe99c7026b45f7e41,
                                                  0x3991d639835339f4,
                                                  0x9c845f8bbdf9283b,
                                                  0x1ff897ffde05980f,
                                                  0xef2f118b5a0a6d1f,
                                                  0x6d367ecf27cb09b7,
                                                  0x4f463f669e5fea2d,
                                                  0x7527bac7ebe5f17b,
                                                  0x3d0739f78a5292ea,
                                                  0x6bfb5fb11f8d5d08,
                                                  0x56033046fc7b6bab};
  const int word = (first + 64) / 64, shift = (first + 64) % 64;
  return shift == 0 ? kWords[word] : kWords[word] << shift | kWords[word + 1] >> (64 - shift);
}

/// Payne and Hanek's reduction: the bits of 2/pi that would add whole turns are left out of the product.
__device__ inline Angle reduce(double x) {
  __MXV_AS_WRITTEN
  if (!__builtin_isfinite(x)) return {0, x - x};
  if (__builtin_fabs(x) <= kPi / 4) return {0, x};
  int exponent;
  const unsigned __int128 mantissa = (unsigned long long)(__builtin_frexp(__builtin_fabs(x), &exponent) * 0x1p53);
  const int first = exponent - 55;
  const unsigned __int128 turns = (mantissa * two_over_pi(first) << 64) + mantissa * two_over_pi(first + 64) +
                                  (mantissa * two_over_pi(first + 128) >> 64);
  const __int128 fraction = turns << 2;
  const int quarter_turns = int(turns >> 126) + (fraction < 0);
  const double part = double((long long)(fraction >> 75)) * 0x1p-53 +
                      double((unsigned long long)(fraction >> 22) & ((1ull << 53) - 1)) * 0x1p-106 +
                      double(unsigned(fraction) & ((1u << 22) - 1)) * 0x1p-128;
  const double rest = __builtin_fma(part, kPi / 2, part * (kPiRest / 2));
  return x < 0 ? Angle{-quarter_turns, -rest} : Angle{quarter_turns, rest};
}

__device__ inline Angle reduce_half_turns(double x) {
  __MXV_AS_WRITTEN
  if (!__builtin_isfinite(x)) return {0, x - x};
  const double within_turn = x - 2 * __builtin_trunc(x / 2);
  const double quarter_turns = __builtin_rint(2 * within_turn);
  return {int(quarter_turns), (within_turn - quarter_turns / 2) * kPi};
}

__device__ inline double sine(Angle angle) {
  const bool odd = angle.quarter_turns & 1;
  const double square = angle.rest * angle.rest;
  double sum = 1;
#pragma unroll
  for (int n = 18; n > 0; n -= 2) sum = 1 - square * sum * (odd ? 1.0 / (n * (n - 1)) : 1.0 / (n * (n + 1)));
  const double value = odd ? sum : sum * angle.rest;
  return angle.quarter_turns & 2 ? -value : value;
}
__device__ inline double cosine(Angle angle) { return sine({angle.quarter_turns + 1, angle.rest}); }

__device__ inline double sin(double x) { return sine(reduce(x)); }
__device__ inline double cos(double x) { return cosine(reduce(x)); }
__device__ inline double tan(double x) { return sin(x) / cos(x); }
__device__ inline double sinpi(double x) { return sine(reduce_half_turns(x)); }
__device__ inline double cospi(double x) { return cosine(reduce_half_turns(x)); }

__device__ inline double atan2(double y, double x) {
  if (__builtin_isunordered(x, y)) return x + y;
  const double a = __builtin_fabs(y), b = __builtin_fabs(x);
  const double ratio = a == 0 ? 0 : a == b ? 1 : a < b ? a / b : b / a;
  const bool shifted = ratio > 0.5;
  const double t = shifted ? (ratio - 1) / (ratio + 1) : ratio;
  double angle = t + t * odd_series<26>(-t * t) + (shifted ? kPi / 4 : 0);
  if (a > b) angle = kPi / 2 - angle;
  return __builtin_copysign(__builtin_signbit(x) ? kPi - angle : angle, y);
}
__device__ inline double atan(double x) { return atan2(x, 1); }
__device__ inline double asin(double x) { return atan2(x, __builtin_sqrt(__builtin_fma(-x, x, 1))); }
__device__ inline double acos(double x) { return atan2(__builtin_sqrt(__builtin_fma(-x, x, 1)), x); }

}  // namespace __mxv::math
