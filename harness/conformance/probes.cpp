#include "conformance/probes.hpp"

#include <bit>
#include <cmath>
#include <random>

namespace mxv::conformance {
namespace {

uint32_t bits(float value) { return std::bit_cast<uint32_t>(value); }

/// Both zeros, denormals, the least normal, the greatest finite value, infinities and NaNs of each kind and sign.
const Words kSpecialFloats = {0x00000000, 0x80000000, 0x00010000, 0x00400000, 0x807f0000, 0x00800000, 0x7f7f0000,
                              0x7f800000, 0xff800000, 0x7fc00000, 0xffc10000, 0x7f810000, 0xffa00000};

/// Only the exponent field should count, so one has a sign and a mantissa.
const Words kScales = {0, 1 << 23, 2 << 23, 120 << 23, 127 << 23, 0xc07fffff, 254 << 23, 255 << 23, 0x7fc00000};

/// Repeats the last lane until the last wave is full.
Words in_whole_waves(Words words, std::size_t per_lane) {
  while (words.size() % (kLanes * per_lane) != 0) words.push_back(words[words.size() - per_lane]);
  return words;
}

/// Every E2M1 value and tie, with a neighbour on each side, and the special values, under each scale.
Words values_and_scales(uint32_t step, uint32_t (*encode)(uint32_t float_bits)) {
  Words words;
  for (const uint32_t scale : kScales) {
    Words values = kSpecialFloats;
    const int exponent = static_cast<int>(scale >> 23 & 0xff) - 127;
    for (int quarters = 1; quarters <= 28; ++quarters) {
      const uint32_t exact = bits(std::ldexp(static_cast<float>(quarters), exponent == 128 ? -2 : exponent - 2));
      values.insert(values.end(), {exact - step, exact, exact + step});
    }
    for (const uint32_t value : values) words.insert(words.end(), {encode(value), scale});
  }
  return in_whole_waves(words, 2);
}

Words f32_values() {
  return values_and_scales(1, [](uint32_t value) { return value; });
}

Words bf16_pairs() {
  return values_and_scales(1 << 16,
                           [](uint32_t value) { return value >> 16 | (~value & 0x80000000) | (value & 0x7fff0000); });
}

Words f16_pairs() {
  Words words;
  for (const uint32_t exponent : {0, 105, 127, 140, 255}) {
    for (uint32_t half = 0; half < 0x8000; half += 0x100)
      words.insert(words.end(), {half | (half + 0x8001) << 16, exponent << 23});
  }
  return words;
}

Words fp4_codes() {
  Words words;
  for (const uint32_t scale : kScales) {
    for (uint32_t code = 0; code < 16; ++code) words.insert(words.end(), {code | (15 - code) << 4, scale});
  }
  return in_whole_waves(words, 2);
}

/// Seeds with one bit set, and with one bit clear, show which bits are added.
Words stochastic_values() {
  Words words;
  for (const float value : {0.125F, 0.25F, 1.0F, 1.25F, 1.4999999F, -2.75F, 5.0F}) {
    for (uint32_t lane = 0; lane < kLanes; ++lane) {
      words.insert(words.end(), {bits(value), bits(1.0F), lane < 32 ? 1U << lane : ~(1U << (lane - 32))});
    }
  }
  return words;
}

Words special_pairs() {
  Words words;
  for (const uint32_t first : kSpecialFloats) {
    for (const uint32_t second : kSpecialFloats) words.insert(words.end(), {first, second});
  }
  return in_whole_waves(words, 2);
}

struct Matrices {
  std::size_t cases = 2;
  /// Each word of A is (random & mask) | base, which keeps its elements in a chosen range. Likewise B.
  uint32_t a_mask = ~0U, a_base = 0, b_mask = ~0U, b_base = 0;
  /// Scale bytes lie within this distance of 127.
  uint32_t scale_spread = 1;
  uint32_t c = bits(0.5F);

  Words make() const {
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every machine must make the same inputs.
    const auto next = [&] { return static_cast<uint32_t>(random()); };
    Words words;
    for (std::size_t lane = 0; lane < cases * kLanes; ++lane) {
      for (int i = 0; i < 16; ++i) words.push_back(i < 8 ? (next() & a_mask) | a_base : (next() & b_mask) | b_base);
      for (int i = 0; i < 2; ++i) words.push_back(127 - scale_spread + next() % (2 * scale_spread + 1));
      words.push_back(c);
    }
    return words;
  }
};

Words exact_matrices() { return Matrices{}.make(); }
Words widely_scaled_matrices() { return Matrices{.cases = 8, .scale_spread = 12}.make(); }
Words large_accumulator() { return Matrices{.cases = 4, .scale_spread = 4, .c = bits(0x1.8p24F)}.make(); }
Words exact_fp8_matrices() { return Matrices{.a_mask = 0x8f8f8f8f, .a_base = 0x30303030}.make(); }
Words exact_fp6_matrices() { return Matrices{.scale_spread = 0}.make(); }
Words exact_bf16_matrices() { return Matrices{2, 0x80ff80ff, 0x3f003f00, 0x80ff80ff, 0x3f003f00}.make(); }

/// One block of each row of A is zero, under the scale 0, 254 or 255.
Words zero_blocks() {
  constexpr std::size_t kPerLane = 19;
  constexpr uint32_t kScaleOfCase[] = {0, 254, 255};
  Words words = Matrices{.cases = 3}.make();
  for (std::size_t lane = 0; lane < 3 * kLanes; ++lane) {
    if (lane % kLanes / 16 != lane % 4) continue;
    std::fill_n(&words[lane * kPerLane], 8, 0);
    words[lane * kPerLane + 16] = kScaleOfCase[lane / kLanes];
  }
  return words;
}

/// The ends of buffers fall between and within dwords, and are passed with and without the help of soffset.
Words buffer_accesses() {
  Words words;
  for (const uint32_t soffset : {0, 256}) {
    for (const uint32_t records : {0, 128, 132, 134, 256, 388, 768}) {
      for (uint32_t lane = 0; lane < kLanes; ++lane)
        words.insert(words.end(), {lane * 8, soffset, records, 0xab00 + lane});
    }
  }
  return words;
}

Words numbered_words() {
  Words words;
  for (uint32_t index = 0; index < 4 * kLanes; ++index) words.push_back(0xab00 + index);
  return words;
}

/// In case k, each bit is bit k of its own position, so the cases together spell where any output bit came from.
Words numbered_bits() {
  Words words(13 * 4 * kLanes);
  for (std::size_t bit = 0; bit < words.size() * 32; ++bit) {
    const std::size_t position = bit % (128 * kLanes);
    words[bit / 32] |= (position >> (bit / (128 * kLanes)) & 1) << bit % 32;
  }
  return words;
}

Words partial_masks() {
  Words words;
  for (const uint64_t mask : {~0ULL, 0xffffULL, 0xffffffff00000000ULL, 0x0ff05555ffff3333ULL}) {
    for (uint32_t lane = 0; lane < kLanes; ++lane) {
      words.insert(words.end(), {0xa00 + lane, 0xb00 + lane, static_cast<uint32_t>(mask >> lane & 1), 0});
    }
  }
  return words;
}

constexpr Probe kProbes[] = {
    {"fp4-from-f32", "ties, scale fields 0 and 255, NaNs, the sign of zero", "fp4_from_f32", 2, 1, f32_values},
    {"fp4-from-bf16", "the same, and denormal inputs", "fp4_from_bf16", 2, 1, bf16_pairs},
    {"fp4-from-f16", "the same, from f16", "fp4_from_f16", 2, 1, f16_pairs},
    {"fp4-stochastic", "which bits of the seed are added", "fp4_stochastic", 3, 1, stochastic_values},
    {"fp4-to-f32", "every code under extreme scales", "fp4_to_f32", 2, 2, fp4_codes},
    {"fp4-to-bf16", "the same, to bf16", "fp4_to_bf16", 2, 1, fp4_codes},
    {"fp8-from-f32", "overflow, NaNs and extreme scales", "fp8_from_f32", 2, 1, f32_values},
    {"nan-payloads", "which NaN comes out of conversion, sum and maxima", "nan_payloads", 2, 4, special_pairs},
    {"mfma-fp4-16x16", "layout of operands and scales, with exact sums", "mfma_fp4_16x16", 19, 4, exact_matrices},
    {"mfma-fp4-32x32", "the same, for 32x32x64", "mfma_fp4_32x32", 19, 16, exact_matrices},
    {"mfma-fp4-wide-scales", "width and rounding of inexact sums", "mfma_fp4_16x16", 19, 4, widely_scaled_matrices},
    {"mfma-fp4-large-c", "how small terms are added to a large C", "mfma_fp4_16x16", 19, 4, large_accumulator},
    {"mfma-fp4-zero-blocks", "zero blocks under scales 0, 254 and 255", "mfma_fp4_16x16", 19, 4, zero_blocks},
    {"mfma-fp8-fp4", "layout of mixed formats", "mfma_fp8_fp4", 19, 4, exact_fp8_matrices},
    {"mfma-fp6", "layout of 6-bit operands", "mfma_fp6", 19, 4, exact_fp6_matrices},
    {"mfma-bf16", "layout of bf16 operands", "mfma_bf16", 19, 4, exact_bf16_matrices},
    {"mfma-bf16-blocks", "layout and broadcasts of 16 blocks of 4x4", "mfma_bf16_blocks", 19, 4, exact_bf16_matrices},
    {"mfma-i8", "layout of int8 operands", "mfma_i8", 19, 4, exact_matrices},
    {"buffer-load", "whether soffset counts in the range check; partial dwords", "buffer_load", 4, 4, buffer_accesses},
    {"buffer-store", "the same, for stores", "buffer_store", 4, 4, buffer_accesses},
    {"buffer-load-to-lds", "whether a lane out of range writes zeros", "buffer_load_to_lds", 4, 4, buffer_accesses},
    {"global-load-to-lds-x3", "whether lanes lie 12 or 16 bytes apart", "global_load_to_lds_x3", 4, 4, numbered_words},
    {"transpose-b16", "lane map of ds_read_b64_tr_b16", "transpose_b16", 4, 2, numbered_bits},
    {"transpose-b8", "lane map of ds_read_b64_tr_b8", "transpose_b8", 4, 2, numbered_bits},
    {"transpose-b6", "lane map of ds_read_b96_tr_b6", "transpose_b6", 4, 3, numbered_bits},
    {"transpose-b4", "lane map of ds_read_b64_tr_b4", "transpose_b4", 4, 2, numbered_bits},
    {"permlane-partial-exec", "what a swap does to inactive lanes", "permlane_partial_exec", 4, 4, partial_masks},
    {"counter-overflow", "whether a wait holds past 15 pending LDS reads", "counter_overflow", 4, 1, numbered_words},
};

}  // namespace

std::span<const Probe> all_probes() { return kProbes; }

}  // namespace mxv::conformance
