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

/// Moves nibble 0 to 3 of each half of `codes` there. A sign and its magnitude move by different amounts, so two
/// shifted copies are merged, and each merge serves two nibbles.
__device__ inline Pair spread_codes(uint32_t codes, int nibble) {
  constexpr uint32_t kSigns = both(0x8800);
  const uint32_t merged =
      nibble < 2 ? merge_bits(kSigns, codes << 8, codes << 2) : merge_bits(kSigns, codes, codes >> kCodeShift);
  return (nibble % 2 == 0 ? merged << 4 : merged) & both(kCodeBits);
}

/// The largest scale that can be applied by the same multiplication that undoes the 2^-126.
constexpr uint32_t kLargestUsualScale = 2 * kBias + kCodeExponent;

/// Conversions come in two forms. The quick one is right only for usual values, and the general one for all.
enum class Range { usual, any };

/// Whether any of four scales is unusual.
__device__ inline bool has_unusual_scale(uint32_t scales) {
  static_assert(kLargestUsualScale == 0x80);
  return (((scales & 0x7F7F7F7F) + 0x7F7F7F7F) & scales & 0x80808080) != 0;
}

/// The bits of the bf16 factor for that multiplication. For an unusual scale they overflow, but still tell the scale.
__device__ constexpr uint32_t factor_of(uint32_t scale) {
  return (static_cast<int>(scale) - kCodeExponent) << kMantissaBits;
}

__device__ inline bool is_usual_factor(uint32_t factor) { return factor <= factor_of(kLargestUsualScale); }

/// Half an MX block that is ready to be unpacked.
struct FactoredHalfBlock {
  uint2 codes;
  uint32_t factor;
};

__device__ inline bool is_usual(const FactoredHalfBlock& block) { return is_usual_factor(block.factor); }

/// Exact, unless a value reaches 2^128.
template <Range kRange>
__device__ Fragment dequantize(const FactoredHalfBlock& block) {
  const uint32_t first = kRange == Range::usual ? block.factor : min(block.factor, factor_of(kLargestUsualScale));
  const Pair rest = block.factor == factor_of(kNanScale) ? both(0x7FC0) : both(block.factor - first) + power_of_two(0);
  Fragment values;
#pragma unroll
  for (int p = 0; p < kPairs; ++p) {
    values.pairs[p] = multiply(spread_codes(p < 4 ? block.codes.x : block.codes.y, p % 4), repeat_first(first));
    if constexpr (kRange == Range::any) values.pairs[p] = multiply(values.pairs[p], rest);
  }
  return values;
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

/// Half an MX block that is yet to be rounded.
struct MeasuredHalfBlock {
  PlainHalfBlock plain;
  Pair four_units;  ///< Four times the block's scale, in both halves.

  __device__ uint32_t scale() const {
    return four_units == both(kExponentMask) ? kOverflowScale : (four_units >> (16 + kMantissaBits)) - 2;
  }
};

/// aiter's rule: round the block's largest magnitude to a power of two, up from 1.75, and divide by 4.
__device__ inline MeasuredHalfBlock measure(const PlainHalfBlock& plain) {
  const auto largest_in = [](uint4 w) {
    return larger_magnitude(larger_magnitude(w.x, w.y), larger_magnitude(w.z, w.w));
  };
  Pair largest = larger_magnitude(largest_in(plain.words[0]), largest_in(plain.words[1]));
  largest = larger_magnitude(largest, __shfl_xor_sync(kAllLanes, largest, 1));
  largest = larger_magnitude(largest, __byte_perm(largest, 0, 0x1032));
  return {plain, max((largest + both(0x20)) & both(kExponentMask), power_of_two(2 - kBias))};
}

/// Above this, 64 times an element may overflow.
__device__ inline bool is_usual(const MeasuredHalfBlock& block) { return block.four_units <= power_of_two(kBias - 7); }

/// Rounds to an E2M1 value times a unit, ties to even. Taking away 64 times an element, or 96 units if that is more,
/// leaves it one bit after the point. The scale rule keeps it below 7 units, so nothing saturates.
__device__ inline Pair round_to_e2m1(Pair pair, Pair unit_and_a_half) {
  const Pair bound = larger_magnitude(pair, unit_and_a_half);
  return multiply_add(bound, power_of_two(6), multiply_add(bound, power_of_two(6) | both(0x8000), pair));
}

/// The E2M1 value nearest to `pair` divided by its scale.
__device__ inline Pair normalize(Pair pair, uint32_t scale) {
  constexpr Pair kOneAndAHalf = both(0x3FC0);
  // For kOverflowScale the factor's bits are those of zero.
  return round_to_e2m1(multiply(pair, power_of_two(kBias - static_cast<int>(scale))), kOneAndAHalf);
}

/// dequantize(quantize(block)), without ever forming the codes.
template <Range kRange>
__device__ Fragment round_to_mxfp4(const MeasuredHalfBlock& block) {
  constexpr Pair kQuarter = both(0x3E80), kThreeEighths = both(0x3EC0);
  Fragment values = arrange(block.plain);
  if constexpr (kRange == Range::usual) {
    const Pair unit_and_a_half = multiply(block.four_units, kThreeEighths);
#pragma unroll
    for (Pair& pair : values.pairs) pair = round_to_e2m1(pair, unit_and_a_half);
  } else {
    // An overflowed block is all zeros, and must not meet an infinite unit.
    const Pair unit = multiply(min(block.four_units, power_of_two(kBias)), kQuarter);
#pragma unroll
    for (Pair& pair : values.pairs) pair = multiply(normalize(pair, block.scale()), unit);
  }
  return values;
}

__device__ inline PackedHalfBlock pack(const PlainHalfBlock& plain) {
  const Fragment values = arrange(plain);
  const uint32_t scale = measure(plain).scale();
  uint32_t words[2] = {};
#pragma unroll
  for (int p = 0; p < kPairs; ++p) {
    const Pair magnitudes = multiply(normalize(values.pairs[p], scale), power_of_two(kCodeExponent));
    words[p / 4] |= ((magnitudes >> kCodeShift & both(7)) | (values.pairs[p] >> 12 & both(8))) << p % 4 * 4;
  }
  return {{words[0], words[1]}, scale};
}

}  // namespace mxv::cuda
