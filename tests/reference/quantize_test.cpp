#include "reference/quantize.hpp"

#include <gtest/gtest.h>

#include <cfenv>
#include <cmath>

#include "fixtures/blocks.hpp"
#include "reference/each_cpu_path.hpp"
#include "support/error.hpp"

namespace mxv::reference {
namespace {

Quantized quantize_one(std::initializer_list<float> leading, std::string_view convention = "aiter") {
  Matrix<float> x(1, kBlockSize);
  std::ranges::copy(leading, x.data());
  return quantize(x.view(), find_convention(convention).rules);
}

TEST(Quantize, ScaleRulesStepWhereTheyShould) {
  const auto bytes = [](ScaleRule rule) {
    std::vector<int> result;
    for (const float amax : {4.0F, 5.0F, 6.0F, 6.5F, 7.0F}) result.push_back(scale_byte(amax, {.scale = rule}));
    return result;
  };
  EXPECT_EQ(bytes(ScaleRule::floor), (std::vector{127, 127, 127, 127, 127}));
  EXPECT_EQ(bytes(ScaleRule::even), (std::vector{127, 127, 127, 127, 128}));
  EXPECT_EQ(bytes(ScaleRule::rceil), (std::vector{127, 127, 127, 128, 128}));
  EXPECT_EQ(bytes(ScaleRule::nearest), (std::vector{127, 127, 128, 128, 128}));
  EXPECT_EQ(bytes(ScaleRule::ceil), (std::vector{127, 128, 128, 128, 128}));
  EXPECT_EQ(bytes(ScaleRule::rfloor), (std::vector{126, 126, 127, 127, 127}));
}

TEST(Quantize, GivesTheValuesFromBugReports) {
  EXPECT_EQ(quantize_one({0.5, 6}).data(0, 0), 0x71);
  EXPECT_EQ(quantize_one({-0.625, 3}).view().code(0, 0), 0xA);
  EXPECT_EQ(quantize_one({-0.625, 3}, "aiter_pre975").view().code(0, 0), 0xB);
  EXPECT_EQ(quantize_one({0.5, 12}).view().code(0, 0), 0);
  EXPECT_EQ(quantize_one({std::bit_cast<float>(0x3F000003), 12}).view().code(0, 0), 1);
  EXPECT_EQ(quantize_one({0x1p-126F}).scale(0, 0), 0);
  EXPECT_EQ(quantize_one({0x1p-126F}).view().code(0, 0), 4);
}

TEST(Quantize, AitersHipQuantiserStartsAmaxAboveZero) {
  for (const char* name : {"aiter_hip_2026_03", "aiter_hip_2026_08"}) {
    EXPECT_EQ(quantize_one({}, name).scale(0, 0), 92);
    EXPECT_EQ(quantize_one({0x1p-36F}, name).view().code(0, 0), 1);
    EXPECT_EQ(quantize_one({5}, name), quantize_one({5}));
  }
  EXPECT_EQ(quantize_one({6}, "aiter_hip_2026_03").scale(0, 0), 128);
  EXPECT_EQ(quantize_one({6}, "aiter_hip_2026_08").scale(0, 0), 127);
}

TEST(Quantize, ANonFiniteBlockIsNanUnderEveryConvention) {
  for (const Convention& convention : conventions()) {
    for (const float special : {NAN, -NAN, HUGE_VALF, -HUGE_VALF}) {
      const Quantized q = quantize_one({1, special, 2}, convention.name);
      EXPECT_EQ(q.scale(0, 0), 255);
      EXPECT_EQ(q.data, Matrix<std::uint8_t>(1, 16, 0x33));
      EXPECT_TRUE(std::isnan(dequantize(q)(0, 31)));
    }
  }
}

TEST(Quantize, TheFastPathsMatchTheDefinitionAtEveryExponent) {
  fixtures::Random random(1);
  Matrix<Bf16> x(0x8000 / 16 + 7, 2 * kBlockSize);
  Matrix<float> wide(x.rows(), x.cols());
  for (std::size_t i = 0; i < x.size(); ++i) {
    const std::size_t block = i / kBlockSize;
    const int amax = std::min<int>(block / 2 * 16 + (block % 2 == 0 ? 0 : random.pick(std::array{1, 15})), 0x7FFF);
    const int nearby = (amax / 32 - random.between(0, 20)) * 32 + random.between(-1, 1);
    const int magnitude = i % 33 % 31 == 0   ? amax
                          : random.one_in(8) ? random.between(0, amax)
                                             : std::clamp(nearby, 0, amax);
    x.data()[i] = {static_cast<std::uint16_t>(magnitude | (random.next() & 0x8000))};
    wide.data()[i] = to_float(x.data()[i]);
  }
  for (const Convention& convention : conventions()) {
    const Quantized want = quantize(wide.view(), convention.rules);
    testing::on_each_cpu_path([&] { EXPECT_TRUE(quantize(x.view(), convention.rules) == want) << convention.name; });
  }
}

TEST(Quantize, F16GivesWhatItsValuesDo) {
  Matrix<F16> x(1, kBlockSize);
  x(0, 0) = {0x3800};
  x(0, 1) = {0x4600};
  EXPECT_TRUE(quantize(x.view(), {}) == quantize_one({0.5, 6}));
}

TEST(Quantize, DequantizeIsExactAtBothEnds) {
  Quantized q{Matrix<std::uint8_t>(2, 16, 0xF1), Matrix<std::uint8_t>(2, 1)};
  q.scale(1, 0) = 254;
  const Matrix<float> x = dequantize(q);
  EXPECT_EQ(x(0, 0), 0x1p-128F);
  EXPECT_EQ(x(1, 0), 0x1p126F);
  EXPECT_EQ(x(1, 1), -HUGE_VALF);
}

TEST(Quantize, IgnoresAndRestoresTheCallersRoundingMode) {
  const Quantized q{Matrix<std::uint8_t>(1, 16, 7), Matrix<std::uint8_t>(1, 1, 254)};
  std::fesetround(FE_TOWARDZERO);
  const float overflowed = dequantize(q)(0, 0);
  EXPECT_EQ(std::fegetround(), FE_TOWARDZERO);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(overflowed, HUGE_VALF);
}

TEST(Quantize, RefusesWhatIsNotWholeBlocks) {
  EXPECT_THROW(quantize(Matrix<float>(2, 48).view(), {}), InputError);
  EXPECT_THROW(dequantize(Quantized{Matrix<std::uint8_t>(2, 32), Matrix<std::uint8_t>(2, 4)}), InputError);
  EXPECT_THROW(find_convention("aiter_nvidia_unpatched"), InputError);
}

}  // namespace
}  // namespace mxv::reference
