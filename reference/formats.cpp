#include "reference/formats.hpp"

#include <cmath>
#include <limits>

namespace mxv::reference {

float to_float(F16 x) {
  const int exponent = x.bits >> 10 & 0x1F;
  const int fraction = x.bits & 0x3FF;
  float magnitude = 0;
  if (exponent == 0x1F) {
    magnitude = fraction == 0 ? std::numeric_limits<float>::infinity() : std::numeric_limits<float>::quiet_NaN();
  } else if (exponent == 0) {
    magnitude = static_cast<float>(fraction) * 0x1p-24F;
  } else {
    magnitude = std::bit_cast<float>((exponent + 127 - 15) << 23 | fraction << 13);
  }
  return (x.bits & 0x8000) != 0 ? -magnitude : magnitude;
}

std::uint8_t encode_e2m1(double x, TieRule ties) {
  std::uint8_t code = 0;
  while (code < 7 &&
         (std::abs(x) > e2m1_midpoint(code) || (std::abs(x) == e2m1_midpoint(code) && tie_goes_up(code, ties)))) {
    ++code;
  }
  return std::signbit(x) ? code | kE2m1Sign : code;
}

double decode_e8m0(std::uint8_t byte) {
  if (byte == kE8m0Nan) return std::numeric_limits<double>::quiet_NaN();
  return std::bit_cast<double>(static_cast<std::uint64_t>(byte - kE8m0Bias + 1023) << 52);
}

}  // namespace mxv::reference
