// The quantiser `aiter` on the hardware's conversion: each lane turns one block of bf16 into codes and a scale.
#pragma once

#include "kernels/gfx950/tile/fragment.hpp"

namespace mxv::gfx950 {

struct Bf16Block {
  Chunk chunks[kChunksPerBf16Block];
};

/// The magnitude bits of the element that is largest when read as an `Integer`.
template <class Integer>
MXV_INLINE int magnitude_of_largest(const Bf16Block& block) {
  auto largest = __builtin_bit_cast(Vector<Integer, 8>, block.chunks[0]);
  for (const Chunk& chunk : block.chunks) {
    largest = __builtin_elementwise_max(largest, __builtin_bit_cast(Vector<Integer, 8>, chunk));
  }
  return __builtin_reduce_max(largest) & 0x7FFF;
}

/// Signed order finds the largest positive element and unsigned order the largest negative one, over bf16's whole
/// range and with no masking. Where one sign is absent, both find the same element.
MXV_INLINE int largest_magnitude(const Bf16Block& block) {
  return max(magnitude_of_largest<short>(block), magnitude_of_largest<unsigned short>(block));
}

/// The exponent of the magnitude, one more from a significand of 1.75 on, less the 2 of E2M1's largest binade.
MXV_INLINE int scale_for(int magnitude) {
  const int exponent = (magnitude + 0x20) >> 7;
  return max(exponent - 2, 0);
}

/// `factor` is a power of two that takes no element out of bf16's range, so the products are exact.
MXV_INLINE void multiply_exactly(Bf16Block& block, float factor) {
  for (Chunk& chunk : block.chunks) {
    const auto even = __builtin_bit_cast(Vector<float, 4>, chunk << 16) * factor;
    const auto odd = __builtin_bit_cast(Vector<float, 4>, chunk & 0xFFFF0000U) * factor;
    chunk = __builtin_bit_cast(Chunk, even) >> 16 | __builtin_bit_cast(Chunk, odd);
  }
}

template <int Pair>
MXV_INLINE unsigned insert_codes(unsigned codes, Chunk elements, float divisor) {
  const unsigned pair = elements[Pair];
  return __builtin_amdgcn_cvt_scalef32_pk_fp4_bf16(codes, __builtin_bit_cast(Vector<__bf16, 2>, pair), divisor, Pair);
}

/// Divides by 2^(scale - 127) and rounds to E2M1, ties to even.
MXV_INLINE Chunk to_codes(const Bf16Block& block, int scale) {
  const float divisor = __builtin_bit_cast(float, scale << 23);
  Chunk codes;
  for (int word = 0; word < kChunksPerBf16Block; ++word) {
    const Chunk elements = block.chunks[word];
    // All four bytes get replaced. Starting from a register that is about to die saves clearing one.
    unsigned packed = insert_codes<0>(elements[0], elements, divisor);
    packed = insert_codes<1>(packed, elements, divisor);
    packed = insert_codes<2>(packed, elements, divisor);
    codes[word] = insert_codes<3>(packed, elements, divisor);
  }
  return codes;
}

MXV_INLINE void fill(Bf16Block& block, unsigned bits) {
  for (Chunk& chunk : block.chunks) chunk = bits << 16 | bits;
}

MXV_INLINE Fragments<1> quantize_block(Bf16Block block) {
  const int magnitude = largest_magnitude(block);
  int scale = scale_for(magnitude);
  int conversion_scale = max(scale, 1);

  const bool tiny = magnitude != 0 && scale <= 2;
  const bool huge = scale >= 253;
  if (__builtin_expect(tiny || huge, false)) {
    if (tiny) {
      // No source settles what the conversion does with scale 0, or with subnormals, which matter up to scale 2.
      constexpr int kLift = 8;
      multiply_exactly(block, 1 << kLift);
      conversion_scale = scale + kLift;
    } else {
      // From 1.75 * 2^127 on, the convention gives zeros at scale 254. Inf and NaN give 1.5 at the NaN scale.
      const bool finite = magnitude < 0x7F80;
      fill(block, finite ? 0 : 0x3FC0);
      conversion_scale = 127;
      scale = finite ? 254 : 255;
    }
  }
  return {{to_codes(block, conversion_scale)}, static_cast<ScalePair>(scale)};
}

}  // namespace mxv::gfx950
