// What diagnosis says of dumps beyond the faults of one kernel: misplaced data, other parts of a tensor, and padding.

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "diagnose/faulty_kernel.hpp"
#include "diagnose/layout.hpp"
#include "diagnose/quant.hpp"

namespace mxv::diagnose::test {
namespace {

using namespace reference;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

const Layout& plain = find_layout(kRowMajor);

std::string sentence(const Diagnosis& diagnosis) {
  return diagnosis.causes.empty() ? explain(diagnosis) : diagnosis.causes[0].sentence;
}

template <class At>
Matrix<float> made(std::size_t rows, std::size_t cols, At at) {
  Matrix<float> matrix(rows, cols);
  for (std::size_t i = 0; i < matrix.size(); ++i) matrix.data()[i] = static_cast<float>(at(i / cols, i % cols));
  return matrix;
}

Matrix<float> times_transposed(const Matrix<float>& a, const Matrix<float>& b, const ElementFormat& output = kBf16) {
  return made(a.rows(), b.rows(), [&](std::size_t row, std::size_t col) {
    return round_to(output, std::inner_product(a.row(row).begin(), a.row(row).end(), b.row(col).begin(), 0.0));
  });
}

class Dumps : public ::testing::Test {
 protected:
  GemmDiagnosis weight_only(const Matrix<float>& c, Activation activation = Activation::none) const {
    return diagnose_gemm(inputs_, c, {.a_format = &kBf16, .activation = activation});
  }

  const Matrix<float> a_ = gaussian(16, 128, 1);
  const Quantized b_ = quantized(gaussian(128, 128, 2));
  const Matrix<float> b_values_ = dequantize(b_);
  const GemmInputs inputs_{.a = a_, .b = store(b_, plain, plain)};
  const Matrix<float> c_ = times_transposed(a_, b_values_);
};

TEST_F(Dumps, EitherOperandMayBeTransposed) {
  const auto turned = [](const Matrix<float>& x) {
    return made(x.rows(), x.cols(), [&](std::size_t row, std::size_t col) { return x.data()[col * x.rows() + row]; });
  };
  EXPECT_THAT(sentence(weight_only(times_transposed(a_, turned(b_values_)))), HasSubstr("B is used transposed"));
  EXPECT_THAT(sentence(weight_only(times_transposed(turned(a_), b_values_))), HasSubstr("A is used transposed"));
}

TEST_F(Dumps, TheScaleByteMayBeUsedAsTheFactor) {
  const auto raw = [](const Quantized& x) {
    return made(x.data.rows(), 128, [&](std::size_t row, std::size_t k) {
      return decode_e2m1(x.view().code(row, k)) * x.scale(row, k / 32);
    });
  };
  EXPECT_EQ(weight_only(times_transposed(a_, raw(b_))).cause(), "scale-byte-as-factor");
  EXPECT_THAT(sentence(diagnose_gemm(inputs_, times_transposed(raw(quantized(a_)), b_values_))),
              HasSubstr("byte of A"));
}

TEST_F(Dumps, FaultsAreNamedAfterAGatedActivation) {
  const auto gated = [&](const Quantized& b, double (*activation)(double), const ElementFormat& sums) {
    const Matrix<float> h = times_transposed(a_, dequantize(b), sums);
    return weight_only(made(16, 64,
                            [&](std::size_t row, std::size_t col) {
                              return round_to(kBf16, activation(h(row, col)) * h(row, 64 + col));
                            }),
                       Activation::silu);
  };
  const auto silu = [](double x) { return x / (1 + std::exp(-x)); };
  EXPECT_TRUE(gated(b_, silu, kF32).as_expected);
  EXPECT_TRUE(gated(b_, silu, kBf16).as_expected);
  EXPECT_EQ(gated({interleaved(b_.data, 16), interleaved(b_.scale, 16)}, silu, kF32).cause(), "gate-up");
  EXPECT_EQ(gated({nibbles_swapped(b_.data), b_.scale}, silu, kBf16).cause(), "nibbles-swapped");
  EXPECT_THAT(gated({b_.data, plus(b_.scale, -1)}, silu, kF32).matches(), Contains("scale-offset"));
  EXPECT_THAT(sentence(gated(
                  b_, [](double x) { return x * std::erfc(-x / std::sqrt(2)) / 2; }, kF32)),
              HasSubstr("gelu, not silu"));
}

TEST_F(Dumps, RightOutputsInTheWrongPlacesAreSaidToBeSo) {
  const auto moved = [&](auto at) { return weight_only(made(16, 128, at)); };
  EXPECT_THAT(sentence(moved([&](auto row, auto col) { return c_(row ^ 4, col); })),
              HasSubstr("rows 0 to 3 hold rows 4 to 7"));
  EXPECT_THAT(sentence(moved([&](auto row, auto col) { return c_(row, (col + 5) % 128); })),
              HasSubstr("columns 0 to 122 hold columns 5 to 127"));
  EXPECT_EQ(moved([&](auto row, auto col) { return c_(row % 4, col); }).cause(), "outputs-repeated");
  const GemmDiagnosis tiles = moved([&](auto row, auto col) { return c_(col % 16, col / 16 * 16 + row); });
  EXPECT_EQ(tiles.cause(), "outputs-permuted");
  EXPECT_THAT(explain(tiles), HasSubstr("reshape(16, 8, 16).permute(2, 1, 0)"));
}

TEST_F(Dumps, AnotherExpertOrOtherRowsAreFound) {
  const Quantized whole = quantized(gaussian(4 * 96, 128, 3));
  const auto rows = [&](std::size_t first) { return whole.view().row_range(first, 32); };
  const GemmInputs inputs{.a = a_, .b = store(rows(96 + 32), plain, plain)};
  const auto search = [&](QuantizedView used) {
    const Matrix<float> c = times_transposed(dequantize(quantized(a_)), dequantize(used));
    GemmDiagnosis result = diagnose_gemm(inputs, c);
    search_other_parts(inputs, c, {}, {whole, 96, 96 + 32}, result);
    return sentence(result);
  };
  EXPECT_THAT(search(rows(96 + 41)),
              HasSubstr("weights of expert 1, rows 41 to 72, not those of expert 1, rows 32 to 63"));
  EXPECT_THAT(search({rows(96 + 32).data, rows(32).scale}), HasSubstr("scales of expert 0"));
  EXPECT_THAT(search(rows(256 + 32)), HasSubstr("weights of expert 3, rows 0 to 31"));
  EXPECT_THAT(search(quantized(gaussian(32, 128, 4))), HasSubstr("Unknown"));
}

TEST_F(Dumps, AHugeErrorIsNotWrittenOutInDigits) {
  const std::string text =
      explain(weight_only(made(16, 128, [&](auto row, auto col) { return b_values_(row, col) * 0x1p120; })));
  EXPECT_THAT(text, HasSubstr("over 1,000%"));
}

TEST_F(Dumps, UnknownIsLeftOutWhereTheCauseIsKnownElsewhere) {
  GemmDiagnosis result = weight_only(Matrix<float>(16, 128));
  EXPECT_THAT(explain(result), HasSubstr("Unknown"));
  result.cause_known_elsewhere = true;
  EXPECT_THAT(explain(result), ::testing::AllOf(Not(HasSubstr("Unknown")), HasSubstr("Every output is zero")));
}

TEST(ScalePadding, OnlyTheOperandWhosePaddingIsReadIsBlamed) {
  const Layout& padded = find_layout(kDefaultScaleLayout);
  const GemmInputs inputs{.a_quantized = store(quantized(gaussian(4, 64, 1)), plain, padded, 255),
                          .b = store(quantized(gaussian(16, 64, 2)), plain, padded, 255)};
  const auto kernel = [](const GemmInputs& given) {
    Matrix<float> c = times_transposed(dequantize(given.a_quantized->plain()), dequantize(given.b.plain()));
    for (std::size_t i = 0; i < c.size(); ++i)
      c.data()[i] += 0 * decode_e8m0(given.b.scale[shuffle_offset(i % 16, 2, 8)]);
    return c;
  };
  const GemmDiagnosis result = diagnose_gemm(inputs, kernel(inputs), {}, kernel);
  EXPECT_EQ(result.cause(), "scale-padding");
  EXPECT_THAT(explain(result), Not(HasSubstr("A's")));
  ASSERT_EQ(result.nan_sources.size(), 1U);
  EXPECT_EQ(result.nan_sources[0].offset, shuffle_offset(0, 2, 8));
  EXPECT_THAT(diagnose_gemm(inputs, kernel(inputs)).nan_sources, ::testing::IsEmpty());
}

TEST(QuantiserDumps, AFaultIsNamedUnderEveryScaleRule) {
  const Matrix<float> x = gaussian(16, 256, 1);
  for (const ScaleRule rule : kScaleRules) {
    Quantized output = quantize(x.view(), {rule});
    for (std::size_t first = 0; first < x.size(); first += 32) {
      float amax = 0;
      for (const float value : x.flat().subspan(first, 32)) amax = std::max(amax, std::abs(value));
      for (std::size_t i = first; i < first + 32; ++i)
        set_code(kMxfp4, output.data.data(), i, encode_e2m1(x.data()[i] * (1 / (amax / 6))));
    }
    const auto diagnose = [&] { return diagnose_quant(x, store(output, plain, plain), find_convention("aiter")); };
    EXPECT_THAT(diagnose().matches(), Contains("unrounded-scale")) << name_of(rule);
    const GemmInputs inputs{.a = x, .b = store(quantized(gaussian(32, 256, 2)), plain, plain)};
    EXPECT_THAT(diagnose_gemm(inputs, times_transposed(dequantize(output), dequantize(inputs.b.plain()))).matches(),
                Contains("unrounded-scale"));
    output.data(3, 5) ^= 1;
    ASSERT_TRUE(diagnose().partial);
    EXPECT_THAT(diagnose().partial->cause.sentence, HasSubstr("It leaves 1 wrong"));
  }
}

TEST(QuantiserDumps, AnInputThatWasRoundedAfterwardsIsRecognised) {
  const Matrix<float> rounded = gaussian(32, 256, 1);
  const Matrix<float> noise = gaussian(32, 256, 2);
  const auto cause = [&](double error) {
    const Matrix<float> wide =
        made(32, 256, [&](auto row, auto col) { return rounded(row, col) * (1 + error * std::tanh(noise(row, col))); });
    return diagnose_quant(rounded, store(quantized(wide), plain, plain), find_convention("aiter")).cause();
  };
  EXPECT_EQ(cause(0x1p-10), "input-rounded");
  EXPECT_EQ(cause(0x1p-5), std::nullopt);
}

TEST(LayoutDumps, APartOfTheTensorIsLocated) {
  const Bytes whole = random_bytes(4 * 64, 16, 1);
  Bytes part(whole.view().row_range(100, 24));
  std::fill(&part(20, 0), part.data() + part.size(), 0);
  EXPECT_THAT(sentence(diagnose_layout(whole.flat(), {256, 16}, part.flat())),
              HasSubstr("rows 100 to 119 of the tensor, and then 4 rows"));

  const Bytes other = shuffled(Bytes(whole.view().row_range(128, 64)), kDefaultScaleLayout);
  LayoutDiagnosis result = diagnose_layout(whole.flat().first(64 * 16), {64, 16}, other.flat());
  search_other_parts(whole.flat(), {64, 16, 4}, other.flat(), {}, 1, result);
  EXPECT_EQ(result.cause(), "aiter_e8m0_shuffle+other-part");
  EXPECT_THAT(sentence(result), HasSubstr("of expert 2"));
}

TEST(LayoutDumps, ScalesCastByValueAreRecognised) {
  Bytes scales(4, 4, 120);
  Bytes cast(4, 4, 0);
  EXPECT_THAT(explain(diagnose_layout(scales.flat(), {4, 4}, cast.flat())),
              HasSubstr("Every byte of actual is 0. Either"));
  scales(1, 2) = 130;
  cast(1, 2) = 8;
  EXPECT_EQ(diagnose_layout(scales.flat(), {4, 4}, cast.flat()).cause(), "scales-cast");
}

TEST(LayoutDumps, ElementsOfAnySizeAreComparedWhole) {
  const Matrix<float> x = gaussian(24, 40, 1);
  Matrix<float> turned = made(40, 24, [&](auto row, auto col) { return x(col, row); });
  const auto diagnose = [&](const Matrix<float>& actual) {
    const auto bytes = [](const Matrix<float>& m) {
      return std::span(reinterpret_cast<const std::uint8_t*>(m.data()), 4 * m.size());
    };
    return diagnose_layout(bytes(x), {24, 40}, bytes(actual), {}, 4);
  };
  EXPECT_TRUE(diagnose(x).as_expected);
  EXPECT_EQ(diagnose(turned).cause(), "transposed");
  EXPECT_EQ(diagnose(made(24, 40, [&](auto row, auto col) { return x((row * 5 + 1) % 24, col); })).cause(),
            "rows-moved");
  turned(3, 3) = 100;
  EXPECT_EQ(diagnose(turned).cause(), std::nullopt);
}

}  // namespace
}  // namespace mxv::diagnose::test
