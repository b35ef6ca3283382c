// MXFP4 arithmetic on pairs of bf16. Hopper has no FP4 unit, but a code times its scale is exact in bf16.
#pragma once

#include "kernels/cuda/hopper.cuh"

namespace mxv::cuda {

/// Kernels walk K in steps of two MX blocks. Every legal K is a whole number of steps.
constexpr int kStep = 64;
constexpr int kBlock = 32;
constexpr int kPairs = 8;

/// One step of eight rows, as the tensor cores take it. Lane 4r + t holds elements 16t to 16t + 15 of row r, which is
/// half an MX block. Pair 4w + i is elements 8w + i and 8w + i + 4 of those: the order that is cheapest to unpack, and
/// a dot product does not mind it, since both operands have it.
struct Fragment {
  Pair pairs[kPairs];
};

/// The same 16 elements, packed.
struct PackedHalfBlock {
  uint2 codes;
  uint32_t scale;
};

constexpr int kMantissaBits = 7;
constexpr int kBias = 127;
constexpr uint32_t kExponentMask = 0x7F80;
constexpr uint32_t kNanScale = 255;

/// 2^exponent in both halves, for exponents from -126 to 127.
__device__ constexpr Pair power_of_two(int exponent) { return (exponent + kBias) * both(1 << kMantissaBits); }

/// A code whose three magnitude bits straddle the foot of bf16's exponent field reads as its value times 2^-126. That
/// holds for 0.5 too, which is subnormal in both formats.
constexpr int kCodeShift = 6;
constexpr int kCodeExponent = -126;
constexpr uint32_t kCodeBits = 0x81C0;

/// Moves nibble 0 or 1 of each half of `codes` there. One multiplication makes both shifts, the sign's and the rest's.
__device__ inline Pair spread_codes(uint32_t codes, int nibble) {
  const uint32_t shifts = (1 << 12 | 1 << kCodeShift) >> 4 * nibble;
  return (codes & both(0xF << 4 * nibble)) * shifts & both(kCodeBits);
}

/// Exact, unless a value reaches 2^128.
template <int kCount>
__device__ void dequantize(const PackedHalfBlock (&packed)[kCount], Fragment (&values)[kCount]) {
  // The largest scale that can be applied by the same multiplication that undoes the 2^-126.
  constexpr uint32_t kLargestDirect = 2 * kBias + kCodeExponent;
  uint32_t largest = 0;
#pragma unroll
  for (int f = 0; f < kCount; ++f) {
    const Pair factor = power_of_two(static_cast<int>(min(packed[f].scale, kLargestDirect)) - kBias - kCodeExponent);
    largest = max(largest, packed[f].scale);
#pragma unroll
    for (int p = 0; p < kPairs; ++p) {
      const uint32_t word = p < 4 ? packed[f].codes.x : packed[f].codes.y;
      values[f].pairs[p] = multiply(spread_codes(word >> p % 4 / 2 * 8, p % 2), factor);
    }
  }
  if (!__any_sync(kAllLanes, largest > kLargestDirect)) [[likely]]
    return;
#pragma unroll
  for (int f = 0; f < kCount; ++f) {
    const uint32_t scale = packed[f].scale;
    const Pair rest = scale == kNanScale ? both(0x7FC0) : power_of_two(max(scale, kLargestDirect) - kLargestDirect);
#pragma unroll
    for (Pair& pair : values[f].pairs) pair = multiply(pair, rest);
  }
}

/// Sixteen bf16 elements as they lie in memory.
struct PlainHalfBlock {
  uint4 words[2];
};

__device__ inline Fragment arrange(const PlainHalfBlock& plain) {
  constexpr uint32_t kLows = 0x5410, kHighs = 0x7632;
  Fragment values;
#pragma unroll
  for (int w = 0; w < 2; ++w) {
    const uint4 word = plain.words[w];
    values.pairs[4 * w] = __byte_perm(word.x, word.z, kLows);
    values.pairs[4 * w + 1] = __byte_perm(word.x, word.z, kHighs);
    values.pairs[4 * w + 2] = __byte_perm(word.y, word.w, kLows);
    values.pairs[4 * w + 3] = __byte_perm(word.y, word.w, kHighs);
  }
  return values;
}

/// aiter gives this scale, and zeros, to a block whose largest magnitude rounds up to 2^128.
constexpr uint32_t kOverflowScale = 254;

/// aiter's rule: round the block's largest magnitude to a power of two, up from 1.75, and divide by 4.
__device__ inline uint32_t choose_scale(const Fragment& values) {
  const Pair* p = values.pairs;
  Pair largest = larger_magnitude(larger_magnitude(larger_magnitude(p[0], p[1]), larger_magnitude(p[2], p[3])),
                                  larger_magnitude(larger_magnitude(p[4], p[5]), larger_magnitude(p[6], p[7])));
  largest = larger_magnitude(largest, __shfl_xor_sync(kAllLanes, largest, 1));
  largest = larger_magnitude(largest, largest >> 16);
  const uint32_t exponent = ((largest & 0x7FFF) + 0x20) >> kMantissaBits;
  return exponent >= 2 * kBias + 1 ? kOverflowScale : max(exponent, 2U) - 2;
}

/// Rounds to an E2M1 value times `unit`, ties to even. Adding 96 times an element's own power of two, or 96 units if
/// that is more, leaves it one bit after the point. The scale rule keeps it below 7 units, so nothing saturates.
__device__ inline Pair round_to_e2m1(Pair pair, Pair unit) {
  constexpr Pair kNinetySix = both(0x42C0), kMinusNinetySix = both(0xC2C0);
  const Pair binade = __vmaxu2(pair & both(kExponentMask), unit);
  return multiply_add(binade, kMinusNinetySix, multiply_add(binade, kNinetySix, pair));
}

/// The E2M1 value nearest to `pair` divided by its scale.
__device__ inline Pair normalize(Pair pair, uint32_t scale) {
  // For kOverflowScale the factor's bits are those of zero.
  return round_to_e2m1(multiply(pair, power_of_two(kBias - static_cast<int>(scale))), power_of_two(0));
}

/// dequantize(quantize(plain)), without ever forming the codes.
__device__ inline Fragment round_to_mxfp4(const PlainHalfBlock& plain) {
  // Above this, 96 times an element may overflow.
  constexpr uint32_t kLargestDirect = 2 * kBias - 9;
  constexpr Pair kSmallestUnit = both(0x0040);
  Fragment values = arrange(plain);
  const uint32_t scale = choose_scale(values);
  const Pair unit = max(power_of_two(static_cast<int>(scale) - kBias), kSmallestUnit);
  if (__any_sync(kAllLanes, scale > kLargestDirect)) [[unlikely]] {
#pragma unroll
    for (Pair& pair : values.pairs) pair = multiply(normalize(pair, scale), unit);
  } else {
#pragma unroll
    for (Pair& pair : values.pairs) pair = round_to_e2m1(pair, unit);
  }
  return values;
}

__device__ inline PackedHalfBlock pack(const PlainHalfBlock& plain) {
  const Fragment values = arrange(plain);
  const uint32_t scale = choose_scale(values);
  uint32_t words[2] = {};
#pragma unroll
  for (int p = 0; p < kPairs; ++p) {
    const Pair magnitudes = multiply(normalize(values.pairs[p], scale), power_of_two(kCodeExponent));
    words[p / 4] |= ((magnitudes >> kCodeShift & both(7)) | (values.pairs[p] >> 12 & both(8))) << p % 4 * 4;
  }
  return {{words[0], words[1]}, scale};
}

}  // namespace mxv::cuda
