#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace mxv::reference {

/// Elements that share one scale, and the bytes that their codes fill in MXFP4.
inline constexpr std::size_t kBlockSize = 32;
inline constexpr std::size_t kBlockBytes = kBlockSize / 2;

/// `==` compares bits.
struct Bf16 {
  std::uint16_t bits;
  bool operator==(const Bf16&) const = default;
};

struct F16 {
  std::uint16_t bits;
  bool operator==(const F16&) const = default;
};

inline constexpr Bf16 kBf16Nan{0x7FC0};
inline constexpr Bf16 kBf16Infinity{0x7F80};

constexpr bool is_nan(Bf16 x) { return (x.bits & 0x7FFF) > kBf16Infinity.bits; }
constexpr bool is_finite(Bf16 x) { return (x.bits & 0x7FFF) < kBf16Infinity.bits; }

constexpr float to_float(float x) { return x; }
constexpr float to_float(Bf16 x) { return std::bit_cast<float>(std::uint32_t{x.bits} << 16); }
float to_float(F16 x);

/// Rounds once, to nearest even. Overflow gives an infinity.
constexpr Bf16 to_bf16(float x) {
  const auto bits = std::bit_cast<std::uint32_t>(x);
  if ((bits & 0x7FFFFFFF) > 0x7F800000) return kBf16Nan;
  return {static_cast<std::uint16_t>((bits + 0x7FFF + (bits >> 16 & 1)) >> 16)};
}

/// The same, and never through float32.
[[gnu::always_inline]] constexpr Bf16 to_bf16(double x) {
  constexpr std::int64_t kLeadingOne = std::int64_t{1} << 52;
  const std::int64_t bits = std::bit_cast<std::int64_t>(x) & INT64_MAX;
  const std::int64_t field = bits / kLeadingOne - 1023 + 127;
  const std::int64_t significand = bits % kLeadingOne + kLeadingOne;
  const std::int64_t dropped = field > 0 ? 45 : field > -16 ? 46 - field : 62;
  const std::int64_t kept =
      (significand + (std::int64_t{1} << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
  // The leading one of `kept` adds 1 to the exponent field, and so does a carry out of the fraction.
  const std::int64_t magnitude = (field > 0 ? (field - 1) << 7 : 0) + kept;
  const std::int64_t sign = std::bit_cast<std::int64_t>(x) >> 48 & 0x8000;
  const std::int64_t rounded = sign | (magnitude < kBf16Infinity.bits ? magnitude : kBf16Infinity.bits);
  return {static_cast<std::uint16_t>(bits > 0x7FF * kLeadingOne ? kBf16Nan.bits : rounded)};
}

/// Where a value halfway between two magnitudes goes.
enum class TieRule { even, away, toward_zero };

/// The magnitudes of codes 0 to 7. Bit 3 of a code is its sign.
inline constexpr std::array<float, 8> kE2m1Magnitudes{0, 0.5F, 1, 1.5F, 2, 3, 4, 6};
inline constexpr std::uint8_t kE2m1Sign = 8;

constexpr float decode_e2m1(std::uint8_t code) {
  return (code & kE2m1Sign) != 0 ? -kE2m1Magnitudes[code & 7] : kE2m1Magnitudes[code & 7];
}

/// Halfway between the magnitudes of `code` and `code + 1`, and whether that value goes to the latter.
constexpr float e2m1_midpoint(std::size_t code) { return (kE2m1Magnitudes[code] + kE2m1Magnitudes[code + 1]) / 2; }
constexpr bool tie_goes_up(std::size_t code, TieRule ties) {
  return ties == TieRule::away || (ties == TieRule::even && code % 2 == 1);
}

/// The nearest code, saturating at 6 and keeping the sign of zero. `x` must not be NaN.
std::uint8_t encode_e2m1(double x, TieRule ties = TieRule::even);

inline constexpr int kE8m0Bias = 127;
inline constexpr std::uint8_t kE8m0Nan = 255;

/// 2^(byte - 127). Byte 0 is not zero, and byte 255 is NaN.
double decode_e8m0(std::uint8_t byte);

/// The byte of 2^exponent, clamped to the finite ones.
constexpr std::uint8_t encode_e8m0(int exponent) {
  return static_cast<std::uint8_t>(exponent < -kE8m0Bias ? 0 : kE8m0Bias + (exponent > 127 ? 127 : exponent));
}

/// Code `index` of a packed row, in which even elements lie in the low nibble.
constexpr std::uint8_t code_at(const std::uint8_t* packed, std::size_t index) {
  return packed[index / 2] >> (index % 2 * 4) & 0xF;
}

}  // namespace mxv::reference
