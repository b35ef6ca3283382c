#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>

namespace mxv::emulator::isa {

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = int64_t;

inline u32 to_bits(float value) { return std::bit_cast<u32>(value); }
inline u64 to_bits(double value) { return std::bit_cast<u64>(value); }
inline float to_float(u32 bits) { return std::bit_cast<float>(bits); }

/// 2^exponent, for the exponents of normal doubles.
inline double power_of_two(int exponent) { return std::bit_cast<double>(static_cast<u64>(exponent + 1023) << 52); }

/// What a format's largest exponent holds.
enum class Specials : u8 { none, one_nan, ieee };

/// A float narrower than f32. Both directions are free of branches, so loops over them vectorise.
template <int ExponentBits, int MantissaBits, Specials Kind>
struct MiniFloat {
  static constexpr int kWidth = 1 + ExponentBits + MantissaBits;
  static constexpr int kBias = (1 << (ExponentBits - 1)) - 1;
  static constexpr u32 kSign = 1U << (kWidth - 1);
  static constexpr u32 kInfinity = ((1U << ExponentBits) - 1) << MantissaBits;
  static constexpr u32 kLargest = Kind == Specials::ieee ? kInfinity - 1 : kSign - (Kind == Specials::one_nan ? 2 : 1);
  static constexpr int kDropped = 23 - MantissaBits;
  static constexpr u32 kRebias = (127 - kBias) << 23;
  static constexpr u32 kLeastNormal = kRebias + (1U << 23);

  static float decode(u32 code) {
    const u32 magnitude = code & (kSign - 1);
    const u32 normal = (magnitude << kDropped) + kRebias;
    const u32 subnormal = to_bits(to_float(normal + (1U << 23)) - to_float(kLeastNormal));
    const u32 special = 0x7F800000 | magnitude << kDropped;
    const u32 bits = magnitude > kLargest ? special : (magnitude < 1U << MantissaBits ? subnormal : normal);
    return to_float(bits | (code & kSign) << (32 - kWidth));
  }

  /// To nearest, ties to even. Overflow gives the largest value if `saturate` is set or nothing lies beyond it.
  static u32 encode(float value, bool saturate = false) {
    const u32 bits = to_bits(value) & 0x7FFFFFFF;
    const u32 limit = kLargest + (Kind == Specials::none || saturate ? 0 : 1);
    const u32 magnitude = std::min(bits, (limit << kDropped) + kRebias);
    const u32 binade = std::max(magnitude & 0x7F800000, kLeastNormal);
    // Adding this leaves the format's unit in the last place, so the addition does the rounding.
    const u32 aligner = binade + (kDropped << 23);
    u32 code = to_bits(to_float(magnitude) + to_float(aligner)) - aligner + ((binade - kLeastNormal) >> kDropped);
    if constexpr (Kind == Specials::one_nan) code = bits > 0x7F800000 ? kLargest + 1 : code;
    if constexpr (Kind == Specials::ieee) {
      code = bits > 0x7F800000 ? kInfinity | 1U << (MantissaBits - 1) | (bits & 0x7FFFFF) >> kDropped : code;
    }
    return code | (to_bits(value) >> (32 - kWidth) & kSign);
  }
};

using Fp4 = MiniFloat<2, 1, Specials::none>;
using Fp6 = MiniFloat<2, 3, Specials::none>;
using Bf6 = MiniFloat<3, 2, Specials::none>;
using Fp8 = MiniFloat<4, 3, Specials::one_nan>;
using Bf8 = MiniFloat<5, 2, Specials::ieee>;
using Fp16 = MiniFloat<5, 10, Specials::ieee>;

/// Rounds to odd, so that a second rounding to a narrower format gives what one rounding would.
inline float narrow_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || std::isnan(value)) return nearest;
  return to_float((to_bits(nearest) - (std::abs(nearest) > std::abs(value) ? 1 : 0)) | 1);
}

/// An f16 operand. Arithmetic on it is done in double, and rounded once on the way back.
struct Half {
  u16 bits = 0;

  Half() = default;
  Half(double value) : bits(static_cast<u16>(Fp16::encode(narrow_to_odd(value)))) {}
  operator double() const { return widened(); }
  float widened() const { return Fp16::decode(bits); }
};

struct BFloat {
  u16 bits = 0;

  BFloat() = default;
  /// To nearest even. A NaN is made quiet.
  BFloat(float value) {
    const u32 wide = to_bits(value);
    bits = static_cast<u16>(std::isnan(value) ? wide >> 16 | 0x40 : (wide + 0x7FFF + (wide >> 16 & 1)) >> 16);
  }
  operator float() const { return widened(); }
  float widened() const { return to_float(u32{bits} << 16); }
};

/// The fields of f16, f32 and f64, for instructions that work on them directly.
template <class T>
struct Layout {
  using Bits = std::conditional_t<sizeof(T) == 2, u16, std::conditional_t<sizeof(T) == 4, u32, u64>>;
  using Rank = std::make_signed_t<Bits>;
  static constexpr int kMantissaBits = sizeof(T) == 2 ? 10 : (sizeof(T) == 4 ? 23 : 52);
  static constexpr Bits kSign = Bits{1} << (8 * sizeof(T) - 1);
  static constexpr Bits kLeastNormal = Bits{1} << kMantissaBits;
  static constexpr Bits kInfinity = kSign - kLeastNormal;
  static constexpr Bits kQuiet = kLeastNormal / 2;

  static Bits bits(T value) { return std::bit_cast<Bits>(value); }
  static T from(u64 bits) { return std::bit_cast<T>(static_cast<Bits>(bits)); }
  static Bits magnitude(T value) { return bits(value) & (kSign - 1); }
  static int exponent(T value) { return static_cast<int>(magnitude(value) >> kMantissaBits); }
  static bool negative(T value) { return bits(value) >= kSign; }
  static bool is_nan(T value) { return magnitude(value) > kInfinity; }
  static bool is_signalling(T value) { return is_nan(value) && (bits(value) & kQuiet) == 0; }
  static T quieted(T value) { return from(bits(value) | kQuiet); }
  static T flushed(T value) { return magnitude(value) < kLeastNormal ? from(bits(value) & kSign) : value; }
  /// Orders all numbers, with -0 below +0.
  static Rank rank(T value) { return mirrored(static_cast<Rank>(bits(value))); }
  static Bits from_rank(Rank rank) { return static_cast<Bits>(mirrored(rank)); }

 private:
  /// Reverses the order of the negative values, and undoes itself.
  static Rank mirrored(Rank value) {
    return static_cast<Rank>(value ^ (value >> (8 * sizeof(T) - 1) & std::numeric_limits<Rank>::max()));
  }
};

template <class T>
T flushed(T value) {
  return Layout<T>::flushed(value);
}

/// The exact sum of `terms`, rounded once.
float exact_sum(std::span<const double> terms);

}  // namespace mxv::emulator::isa
