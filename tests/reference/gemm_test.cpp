#include "reference/gemm.hpp"

#include <gtest/gtest.h>

#include <Eigen/Core>
#include <cmath>

#include "fixtures/blocks.hpp"
#include "fixtures/problem.hpp"
#include "reference/each_cpu_path.hpp"
#include "reference/judge.hpp"
#include "support/error.hpp"

namespace mxv::reference {
namespace {

/// One block of a 1 x K operand: its scale's exponent and its leading values.
struct BlockValues {
  int exponent;
  std::vector<float> values;
};

Quantized row_of(const std::vector<BlockValues>& blocks) {
  Quantized row{Matrix<std::uint8_t>(1, blocks.size() * kBlockBytes), Matrix<std::uint8_t>(1, blocks.size())};
  for (std::size_t block = 0; block < blocks.size(); ++block) {
    row.scale(0, block) = blocks[block].exponent + kE8m0Bias;
    for (std::size_t i = 0; i < blocks[block].values.size(); ++i) {
      row.data(0, block * kBlockBytes + i / 2) |= encode_e2m1(blocks[block].values[i]) << i % 2 * 4;
    }
  }
  return row;
}

/// The single output of a dot product, on which the definition and the fast code must agree.
ExactElement dot(const std::vector<BlockValues>& a, const std::vector<BlockValues>& b, unsigned partials = 0) {
  const ExactElement element = exact_element(row_of(a), row_of(b), 0, 0, partials);
  EXPECT_EQ(exact_gemm(row_of(a), row_of(b), {.bf16_partials = partials}).allowed(0, 0), element.allowed);
  return element;
}

ExactElement sum_of(const std::vector<BlockValues>& a, unsigned partials = 0) {
  return dot(a, std::vector<BlockValues>(a.size(), {0, std::vector<float>(kBlockSize, 1)}), partials);
}

Quantized random_operand(std::size_t rows, std::size_t k, int least_scale, int most_scale, int zero_in,
                         fixtures::Random& random) {
  Quantized q{Matrix<std::uint8_t>(rows, k / 2), Matrix<std::uint8_t>(rows, k / kBlockSize)};
  for (std::uint8_t& pair : q.data.flat()) pair = random.one_in(zero_in) ? random.below(256) : 0;
  for (std::uint8_t& scale : q.scale.flat()) scale = random.between(least_scale, most_scale);
  return q;
}

void expect_fast_matches_definition(QuantizedView a, QuantizedView b, unsigned partials = 0) {
  std::vector<ExactElement> want;
  want.reserve(a.rows() * b.rows());
  for (std::size_t i = 0; i < a.rows() * b.rows(); ++i)
    want.push_back(exact_element(a, b, i / b.rows(), i % b.rows(), partials));
  testing::on_each_cpu_path([&] {
    const ExactProduct plain = exact_gemm(a, b, {.threads = 2, .bf16_partials = partials});
    const ExactProduct full = exact_gemm(a, b, {.keep_sums = true, .bf16_partials = partials});
    const ExactProduct lean = exact_gemm(a, b, {.bf16_partials = partials, .omit_equal_ends = true});
    ASSERT_TRUE(plain.has_ends());
    for (std::size_t i = 0; i < want.size(); ++i) {
      ASSERT_EQ(lean.allowed(i / b.rows(), i % b.rows()), want[i].allowed) << i;
      ASSERT_EQ(plain.allowed(i / b.rows(), i % b.rows()), want[i].allowed) << i;
      ASSERT_EQ(full.allowed(i / b.rows(), i % b.rows()), want[i].allowed) << i;
      ASSERT_TRUE(want[i].allowed.demand == Demand::nan || full.sums.data()[i] == want[i].sums) << i;
    }
  });
}

TEST(Gemm, MatchesEigenInDouble) {
  using Doubles = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const auto doubles = [](const Quantized& q) {
    const Matrix<float> x = dequantize(q);
    Doubles result(x.rows(), x.cols());
    std::ranges::copy(x.flat(), result.data());
    return result;
  };
  fixtures::Random random(2);
  for (const int spread : {1, 7}) {
    const Quantized a = random_operand(7, 160, 127 - spread, 127 + spread, 1, random);
    const Quantized b = random_operand(67, 160, 100 - spread, 100 + spread, 1, random);
    const Doubles sum = doubles(a).lazyProduct(doubles(b).transpose());
    const Doubles magnitude = doubles(a).cwiseAbs().lazyProduct(doubles(b).cwiseAbs().transpose());
    const ExactProduct plain = exact_gemm(a, b);
    const ExactProduct full = exact_gemm(a, b, {.keep_sums = true});
    for (std::size_t i = 0; i < plain.nearest.size(); ++i) {
      ASSERT_EQ(plain.nearest.data()[i], to_bf16(sum.data()[i]));
      ASSERT_EQ(full.sums.data()[i].sum, sum.data()[i]);
      ASSERT_EQ(full.sums.data()[i].magnitude, magnitude.data()[i]);
    }
  }
}

TEST(Gemm, TheFastPathsMatchTheDefinitionOverAnyScales) {
  fixtures::Random random(3);
  for (const auto& [least, most] : {std::pair(125, 128),
                                    {122, 130},
                                    {110, 140},
                                    {0, 254},
                                    {0, 3},
                                    {58, 66},
                                    {63, 65},
                                    {176, 179},
                                    {184, 192},
                                    {250, 255}}) {
    for (const int zero_in : {1, 12}) {
      SCOPED_TRACE(::testing::Message() << "scales " << least << " to " << most << ", one byte in " << zero_in);
      const Quantized a = random_operand(13, 288, least, most, zero_in, random);
      expect_fast_matches_definition(a, random_operand(70, 288, least, most, zero_in, random),
                                     zero_in == 1 && least % 2 == 0 ? 3 : 0);
    }
  }
}

TEST(Gemm, TheFastPathsMatchTheDefinitionOnEveryValueClass) {
  for (const fixtures::ValueClass values : fixtures::kAllValueClasses) {
    SCOPED_TRACE(name_of(values));
    const fixtures::Problem problem = fixtures::generate({.shape = {9, 80, 320}, .values = values});
    expect_fast_matches_definition(problem.a_q, problem.b_q);
  }
}

TEST(Gemm, ManyRowsMatchTheDefinition) {
  const fixtures::Problem problem = fixtures::generate({.shape = {773, 16, 64}});
  expect_fast_matches_definition(problem.a_q, problem.b_q);
}

TEST(Gemm, ALargeGaussianProductNeedsNoEnds) {
  const fixtures::Problem problem = fixtures::generate({.shape = {1100, 2064, 64}});
  const ExactProduct lean = exact_gemm(problem.a_q, problem.b_q, {.threads = 2, .omit_equal_ends = true});
  EXPECT_FALSE(lean.has_ends());
  EXPECT_EQ(lean.allowed(1099, 2063), exact_element(problem.a_q, problem.b_q, 1099, 2063).allowed);
  EXPECT_TRUE(lean.nearest == exact_gemm(problem.a_q, problem.b_q).highest);
}

TEST(Gemm, TheLargestIntegersDoNotSaturate) {
  for (const std::size_t k : {1024, 4096}) {
    Quantized a{Matrix<std::uint8_t>(2, k / 2, 0x77), Matrix<std::uint8_t>(2, k / kBlockSize, 130)};
    a.scale(0, 0) = a.scale(1, 0) = 127;
    std::ranges::fill(a.data.row(1), 0xFF);
    a.data(0, 0) = 0x11;
    expect_fast_matches_definition(a, a);
  }
}

// Equal rows meet the bound that their norms give, so these are the sums that come nearest to wrapping in 16 bits.
TEST(Gemm, RowsThatAreEqualOrOppositeDoNotWrapAtAnySize) {
  constexpr std::size_t kLength = 1056;
  for (std::uint8_t code = 1; code < 8; ++code) {
    for (int shift = 0; shift <= 3; ++shift) {
      for (const std::size_t step : {1, 2, 5, 32}) {
        SCOPED_TRACE(::testing::Message() << "code " << +code << ", shift " << shift << ", one byte in " << step);
        Quantized a{Matrix<std::uint8_t>(2, kLength / 2), Matrix<std::uint8_t>(2, kLength / kBlockSize, 127 + shift)};
        a.scale(0, 0) = a.scale(1, 0) = 127;
        for (std::size_t i = 0; i < a.data.cols(); i += step) {
          a.data(0, i) = code * 0x11;
          a.data(1, i) = (code | kE2m1Sign) * 0x11;
        }
        expect_fast_matches_definition(a, a);
      }
    }
  }
}

TEST(Gemm, TwoLargeNeighboursDoNotSaturate) {
  for (const std::uint8_t second : {6, 7}) {
    Quantized a{Matrix<std::uint8_t>(2, 64), Matrix<std::uint8_t>(2, 4, 130)};
    a.scale(0, 0) = a.scale(1, 0) = 127;
    a.data(0, 32) = 7;
    a.data(0, 33) = second;
    a.data(1, 32) = 7 | kE2m1Sign;
    a.data(1, 33) = second | kE2m1Sign;
    expect_fast_matches_definition(a, a);
  }
}

TEST(Gemm, ExactnessEndsWhereSReaches24BitsOfTheTrueQuantum) {
  EXPECT_EQ(sum_of({{21, {6, 1.5}}, {0, {1}}}).allowed.demand, Demand::exact);
  EXPECT_EQ(sum_of({{21, {6, -2}}, {0, {1}}}).allowed.demand, Demand::bounded);
  EXPECT_EQ(sum_of({{21, {6, 2}}, {0, {2}}}).allowed.demand, Demand::exact);
  // A fine element that meets a zero, and a zero block with a tiny scale, make no term.
  EXPECT_EQ(dot({{30, {1}}, {0, {1, 0}}, {-127, {}}}, {{0, {1}}, {0, {0, 1}}, {0, {1}}}).allowed.demand, Demand::exact);
  EXPECT_EQ(sum_of({{-126, {1}}}).allowed.demand, Demand::exact);
  EXPECT_EQ(sum_of({{-126, {1.5}}}).sums.error, 32 * (0x1.8p-149 + 0x1p-126));
}

TEST(Gemm, TheIntervalIsThatOfTheFormula) {
  const ExactElement element = sum_of({{17, {4, -4}}, {-8, {1}}});
  EXPECT_EQ(element.sums, (Sums{0x1p-8, 0x1p20 + 0x1p-8, 8 + 0x1p-25}));
  EXPECT_EQ(to_float(element.allowed.lowest), -8);
  EXPECT_EQ(to_float(element.allowed.highest), 8);
  EXPECT_EQ(sum_of({{0, {4, -4}}}, 2).sums.error, 2 * 0x1p-8 * 8);
}

TEST(Gemm, ATermFarBelowDoublePrecisionBreaksATie) {
  EXPECT_EQ(to_float(sum_of({{100, {1}}, {92, {1}}, {-127, {0}}}).allowed.nearest), 0x1p100F);
  EXPECT_EQ(to_float(sum_of({{100, {1}}, {92, {1}}, {-127, {0.5}}}).allowed.nearest), 0x1.02p100F);
  EXPECT_EQ(to_float(sum_of({{100, {1}}, {-100, {-1}}, {100, {-1}}}).allowed.nearest), -0x1p-100F);
  EXPECT_EQ(to_float(dot({{127, {6}}}, {{-127, {6}}}).allowed.nearest), 36);
}

TEST(Gemm, ANanScaleDemandsNanEvenOverZeros) {
  const Allowed allowed = sum_of({{0, {1}}, {128, {}}}).allowed;
  EXPECT_TRUE(allowed.accepts({0xFFFF}));
  EXPECT_FALSE(allowed.accepts(to_bf16(1.0F)));
  EXPECT_FALSE(allowed.accepts(kBf16Infinity));
}

TEST(Gemm, OverflowIsExcusedOnlyWhereFloat32CanReachIt) {
  const Allowed cancels = sum_of({{127, {4}}, {127, {-4}}}).allowed;
  EXPECT_TRUE(cancels.accepts({0}) && cancels.accepts(kBf16Nan) && cancels.accepts(kBf16Infinity));
  EXPECT_FALSE(cancels.accepts(to_bf16(1.0F)));
  EXPECT_FALSE(sum_of({{127, {1.5}}}).allowed.accepts(kBf16Infinity));
  EXPECT_FALSE(sum_of({{127, {1.5}}}).allowed.accepts(kBf16Nan));
  EXPECT_EQ(dot({{127, {6}}}, {{127, {6}}}).allowed.nearest, kBf16Infinity);
}

TEST(Gemm, RefusesOperandsThatDisagree) {
  EXPECT_THROW(exact_gemm(row_of({{0, {}}}), row_of({{0, {}}, {0, {}}})), InputError);
}

TEST(Judge, FindsTruncationThatTheLeaderboardAccepts) {
  const ExactProduct product = expected_product(fixtures::generate({.shape = {4, 32, 512}}), {.keep_sums = true});
  Matrix<Bf16> output = product.nearest;
  EXPECT_TRUE(judge(product, output).passed());
  for (std::size_t i = 0; i < output.size(); ++i) {
    output.data()[i].bits = std::bit_cast<std::uint32_t>(static_cast<float>(product.sums.data()[i].sum)) >> 16;
  }
  const Judgement judgement = judge(product, output, 3);
  EXPECT_GT(judgement.wrong, 20);
  EXPECT_EQ(std::ranges::count(wrong_mask(product, output).flat(), 1), judgement.wrong);
  EXPECT_EQ(judgement.first_wrong.size(), 3);
  EXPECT_EQ(judgement.exact_share(), 1);
  EXPECT_TRUE(judgement.is_close());
  output(3, 31) = kBf16Nan;
  EXPECT_FALSE(judge(product, output).is_close());
  EXPECT_THROW(judge(product, Matrix<Bf16>(32, 4)), InputError);
}

TEST(Judge, TheTwoZerosAreEqual) {
  const Allowed zero = sum_of({{0, {1, -1}}}).allowed;
  EXPECT_TRUE(zero.accepts({0x8000}));
  EXPECT_FALSE(zero.accepts({0x8001}));
}

TEST(Judge, ExcusesOnlyTheRowsThatWereNotFinite) {
  const ExactProduct product =
      expected_product(fixtures::generate({.shape = {3, 16, 64}, .values = fixtures::ValueClass::nonfinite}));
  const Judgement judgement = judge(product, Matrix<Bf16>(3, 16, to_bf16(1e30F)));
  EXPECT_EQ(judgement.excused, 16);
  EXPECT_EQ(judgement.wrong, 32);
}

}  // namespace
}  // namespace mxv::reference
