#include "reference/formats.hpp"

#include <gtest/gtest.h>

#include <Eigen/Core>
#include <cmath>

namespace mxv::reference {
namespace {

Bf16 bf16(unsigned bits) { return {static_cast<std::uint16_t>(bits)}; }

TEST(Formats, EveryF16AndBf16DecodesAsInEigen) {
  for (unsigned bits = 0; bits <= 0xFFFF; ++bits) {
    const auto pattern = static_cast<std::uint16_t>(bits);
    for (const auto& [ours, theirs] :
         {std::pair(to_float(F16{pattern}), static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(pattern))),
          std::pair(to_float(Bf16{pattern}), static_cast<float>(Eigen::numext::bit_cast<Eigen::bfloat16>(pattern)))}) {
      ASSERT_TRUE(std::isnan(theirs) ? std::isnan(ours) : std::bit_cast<int>(ours) == std::bit_cast<int>(theirs))
          << bits;
    }
  }
}

TEST(Formats, FloatsRoundToBf16AsInEigen) {
  for (unsigned high = 0; high <= 0xFFFF; ++high) {
    for (const unsigned low : {0U, 1U, 0x7FFFU, 0x8000U, 0x8001U, 0xFFFFU}) {
      const auto x = std::bit_cast<float>(high << 16 | low);
      const Bf16 want = std::isnan(x) ? kBf16Nan : Bf16{Eigen::numext::bit_cast<std::uint16_t>(Eigen::bfloat16(x))};
      ASSERT_EQ(to_bf16(x), want) << x;
      ASSERT_EQ(to_bf16(double{x}), want) << x;
    }
  }
}

TEST(Formats, DoublesRoundOnceOnBothSidesOfEveryMidpoint) {
  for (unsigned bits = 0; bits < kBf16Infinity.bits; ++bits) {
    const double next = bits + 1 == kBf16Infinity.bits ? 0x1p128 : to_float(bf16(bits + 1));
    const double midpoint = (to_float(bf16(bits)) + next) / 2;
    ASSERT_EQ(to_bf16(std::nextafter(midpoint, 0)), bf16(bits));
    ASSERT_EQ(to_bf16(midpoint), bf16(bits + bits % 2));
    ASSERT_EQ(to_bf16(-std::nextafter(midpoint, HUGE_VAL)), bf16(0x8000 + bits + 1));
  }
  EXPECT_EQ(to_bf16(1e300), kBf16Infinity);
  EXPECT_EQ(to_bf16(-1e-310), bf16(0x8000));
}

TEST(Formats, EveryE2m1CodeSurvivesARoundTrip) {
  const std::array<float, 16> values{0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6};
  for (std::uint8_t code = 0; code < 16; ++code) {
    EXPECT_EQ(decode_e2m1(code), values[code]);
    EXPECT_EQ(encode_e2m1(decode_e2m1(code)), code);
  }
  EXPECT_EQ(encode_e2m1(1e30), 7);
  EXPECT_EQ(encode_e2m1(-HUGE_VAL), 15);
}

TEST(Formats, OnlyExactTiesFollowTheTieRule) {
  const std::array ties{0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0};
  const std::array even{0, 2, 2, 4, 4, 6, 6};
  for (int i = 0; i < 7; ++i) {
    EXPECT_EQ(encode_e2m1(ties[i], TieRule::even), even[i]);
    EXPECT_EQ(encode_e2m1(-ties[i], TieRule::away), 8 + i + 1);
    EXPECT_EQ(encode_e2m1(ties[i], TieRule::toward_zero), i);
    EXPECT_EQ(encode_e2m1(std::nextafter(ties[i], 0), TieRule::away), i);
    EXPECT_EQ(encode_e2m1(std::nextafter(ties[i], 9), TieRule::toward_zero), i + 1);
  }
}

TEST(Formats, EveryE8m0ByteIsAPowerOfTwoButTheLast) {
  for (int byte = 0; byte < 255; ++byte) {
    EXPECT_EQ(decode_e8m0(byte), std::ldexp(1.0, byte - 127));
    EXPECT_EQ(encode_e8m0(byte - 127), byte);
  }
  EXPECT_TRUE(std::isnan(decode_e8m0(255)));
  EXPECT_EQ(encode_e8m0(-200), 0);
  EXPECT_EQ(encode_e8m0(128), 254);
}

}  // namespace
}  // namespace mxv::reference
