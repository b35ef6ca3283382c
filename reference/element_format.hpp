#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <string_view>

#include "reference/formats.hpp"

namespace mxv::reference {

/// Which codes are not finite.
enum class Specials {
  none,
  one_nan,  ///< The code whose exponent and mantissa are all ones.
  ieee,     ///< The top exponent holds Inf and the NaNs.
};

/// A sign, an exponent with the usual bias, and a mantissa. Every format has subnormals.
struct ElementFormat {
  std::string_view name;
  int exponent_bits;
  int mantissa_bits;
  Specials specials;
  bool scaled;  ///< An MX format: each 32 elements share a scale.

  constexpr int bits() const { return 1 + exponent_bits + mantissa_bits; }
  constexpr std::uint32_t sign_bit() const { return std::uint32_t{1} << (bits() - 1); }
  /// Elements are packed lowest bits first, with no gaps.
  constexpr std::size_t bytes_for(std::size_t elements) const { return elements * bits() / 8; }
  constexpr std::size_t elements_in(std::size_t bytes) const { return bytes * 8 / bits(); }
  constexpr std::size_t block_bytes() const { return bytes_for(kBlockSize); }
  /// The code of the largest finite value.
  constexpr std::uint32_t largest_code() const {
    return sign_bit() - 1 - (specials == Specials::ieee ? 1U << mantissa_bits : specials == Specials::one_nan ? 1 : 0);
  }
  /// The exponents of the least normal value and of the largest finite one.
  constexpr int least_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
  constexpr int most_exponent() const {
    return least_exponent() - 1 + static_cast<int>(largest_code() >> mantissa_bits);
  }
  constexpr bool operator==(const ElementFormat& other) const {
    return exponent_bits == other.exponent_bits && mantissa_bits == other.mantissa_bits;
  }
};

inline constexpr ElementFormat kMxfp4{"mxfp4", 2, 1, Specials::none, true};
inline constexpr ElementFormat kMxfp8E4m3{"mxfp8_e4m3", 4, 3, Specials::one_nan, true};
inline constexpr ElementFormat kMxfp8E5m2{"mxfp8_e5m2", 5, 2, Specials::ieee, true};
inline constexpr ElementFormat kMxfp6E2m3{"mxfp6_e2m3", 2, 3, Specials::none, true};
inline constexpr ElementFormat kMxfp6E3m2{"mxfp6_e3m2", 3, 2, Specials::none, true};
inline constexpr ElementFormat kBf16{"bf16", 8, 7, Specials::ieee, false};
inline constexpr ElementFormat kF16{"f16", 5, 10, Specials::ieee, false};
inline constexpr ElementFormat kF32{"f32", 8, 23, Specials::ieee, false};

enum class FormatRole {
  mx,      ///< The five MX formats: B, and what a quantiser makes.
  a,       ///< Those, or bf16 or f16 for an A that is not quantised.
  output,  ///< bf16, f16 or f32.
};

/// The default comes first.
std::span<const ElementFormat* const> formats(FormatRole role = FormatRole::mx);

/// Throws InputError, listing the names, if `role` has none. A foreign format, such as NVFP4, is told why.
const ElementFormat& find_format(std::string_view name, FormatRole role = FormatRole::mx);

/// 2^exponent, for an exponent within 1022 of zero.
constexpr double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

/// floor(log2 |x|) of a normal double, and -1023 for zero.
constexpr int exponent_of(double x) { return static_cast<int>(std::bit_cast<std::uint64_t>(x) >> 52 & 0x7FF) - 1023; }

constexpr double decode(const ElementFormat& format, std::uint32_t code) {
  const std::uint32_t magnitude = code & (format.sign_bit() - 1);
  const int above_least = std::max(static_cast<int>(magnitude >> format.mantissa_bits) - 1, 0);
  double value = (magnitude - (above_least << format.mantissa_bits)) *
                 power_of_two(format.least_exponent() + above_least - format.mantissa_bits);
  if (magnitude > format.largest_code()) {
    const bool infinite = format.specials == Specials::ieee && magnitude == format.largest_code() + 1;
    value = infinite ? std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
  }
  return (code & format.sign_bit()) != 0 ? -value : value;
}

constexpr double largest(const ElementFormat& format) { return decode(format, format.largest_code()); }

/// The nearest code, saturating at the largest finite one and keeping the sign of zero. `x` must not be NaN.
std::uint32_t encode(const ElementFormat& format, double x, TieRule ties = TieRule::even);

/// Rounds once, to nearest even, as an output is rounded: overflow gives an infinity.
[[gnu::always_inline]] inline float round_to(const ElementFormat& format, double x) {
  // Adding a number whose last bit is the format's leaves the rounding to the processor.
  const int exponent = std::clamp(exponent_of(x), format.least_exponent(), format.most_exponent() + 1);
  const double shifter = power_of_two(exponent - format.mantissa_bits + 52);
  const double magnitude = (std::abs(x) + shifter) - shifter;
  const bool overflows = magnitude >= power_of_two(format.most_exponent() + 1);
  return static_cast<float>(std::copysign(overflows ? std::numeric_limits<double>::infinity() : magnitude, x));
}

/// Code `index` of packed bytes.
constexpr std::uint32_t code_at(const ElementFormat& format, const std::uint8_t* packed, std::size_t index) {
  const std::size_t first = index * format.bits();
  std::uint64_t bytes = 0;
  for (std::size_t byte = (first + format.bits() - 1) / 8 + 1; byte-- > first / 8;) bytes = bytes << 8 | packed[byte];
  return bytes >> first % 8 & (2 * std::uint64_t{format.sign_bit()} - 1);
}

/// All the codes of one block, faster. The format has 16 bits or fewer.
std::array<std::uint16_t, kBlockSize> block_codes(const ElementFormat& format, const std::uint8_t* packed);

constexpr void set_code(const ElementFormat& format, std::uint8_t* packed, std::size_t index, std::uint32_t code) {
  const std::size_t first = index * format.bits();
  std::uint64_t mask = (2 * std::uint64_t{format.sign_bit()} - 1) << first % 8;
  std::uint64_t bits = std::uint64_t{code} << first % 8;
  for (std::uint8_t* byte = packed + first / 8; mask != 0; ++byte, mask >>= 8, bits >>= 8)
    *byte = static_cast<std::uint8_t>((*byte & ~mask) | bits);
}

}  // namespace mxv::reference
