#pragma once

#include <array>
#include <cstdint>

#include "reference/formats.hpp"

namespace mxv::reference::detail {

/// Twice each code's value. An element is this integer times 2^unit_exponent(its scale byte).
inline constexpr std::array<std::int8_t, 16> kIntegerOf{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
inline constexpr int kLargestInteger = 12;

constexpr int unit_exponent(std::uint8_t scale) { return scale - kE8m0Bias - 1; }

/// Float32 holds every integer below 2^24, times any power of two from its least normal one up.
inline constexpr int kFloatBits = 24;
inline constexpr int kLeastFloatExponent = -126;

}  // namespace mxv::reference::detail
