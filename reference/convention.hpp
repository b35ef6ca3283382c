#pragma once

#include <span>
#include <string_view>

#include "reference/formats.hpp"

namespace mxv::reference {

/// How a block's largest magnitude, amax, picks its scale. Each comment gives the range of amax / scale in
/// MXFP4; docs/conventions.md has the rules for any format.
enum class ScaleRule {
  floor,    ///< [4, 8)
  even,     ///< [3.5, 7)
  rceil,    ///< (3, 6]
  nearest,  ///< [3, 6)
  ceil,     ///< (2, 4]
  rfloor,   ///< [6, 12)
};

/// What happens at the bottom of the scale range. An all-zero block gets byte 0 unless amax is raised.
enum class TinyBlocks {
  clamped,       ///< A negative byte becomes 0.
  at_least_one,  ///< Any other block gets byte 1 or more.
  zeroed,        ///< Where the byte is 0, every element becomes a signed zero.
  rounded_down,  ///< For amax < 2^-124, the byte is 1 if amax > 2^-125 and otherwise 0.
  amax_raised,   ///< An amax below kLeastRaisedAmax, zero included, counts as that.
};

inline constexpr float kLeastRaisedAmax = 1e-10F;

/// What happens where the scale rule rounds amax up to 2^128.
enum class HugeBlocks {
  ordinary,
  zeroed,  ///< Byte 254, and every element becomes a signed zero.
  nan,     ///< As for a block that holds a NaN.
};

/// When a negative element that rounds to zero gets code 8, not code 0.
enum class NegativeZero {
  kept,
  unless_underflow,  ///< Only if its scaled magnitude exceeds 2^-150.
  never,
};

/// All that decides a quantiser's output. Any combination is valid, named or not.
struct QuantRules {
  ScaleRule scale = ScaleRule::even;
  TieRule ties = TieRule::even;
  TinyBlocks tiny = TinyBlocks::clamped;
  HugeBlocks huge = HugeBlocks::ordinary;
  NegativeZero negative_zero = NegativeZero::kept;
  /// The rule `even` rounds amax to one mantissa bit, as for MXFP4, and not to those of the format.
  bool even_as_in_fp4 = false;
  bool operator==(const QuantRules&) const = default;
};

/// A quantiser that someone ships.
struct Convention {
  std::string_view name;
  QuantRules rules;
  std::string_view source;  ///< Repository, commit and function.
};

std::span<const Convention> conventions();

/// Throws InputError, listing the names, if there is none.
const Convention& find_convention(std::string_view name);

inline constexpr std::string_view kDefaultConvention = "aiter";
inline constexpr std::array kScaleRules{ScaleRule::floor,   ScaleRule::even, ScaleRule::rceil,
                                        ScaleRule::nearest, ScaleRule::ceil, ScaleRule::rfloor};
inline constexpr std::array kTieRules{TieRule::even, TieRule::away, TieRule::toward_zero};

std::string_view name_of(ScaleRule rule);
std::string_view name_of(TieRule rule);

}  // namespace mxv::reference
