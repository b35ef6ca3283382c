#include "diagnose/quant.hpp"

#include <gmock/gmock.h>

#include "diagnose/faulty_kernel.hpp"
#include "support/error.hpp"

namespace mxv::diagnose::test {
namespace {

using namespace reference;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

StoredMatrix saved(const Quantized& output) {
  return {output.data.rows(), 2 * output.data.cols(), bytes_of(output.data), bytes_of(output.scale)};
}

QuantDiagnosis diagnose(MatrixView<float> x, const Quantized& output) {
  return diagnose_quant(x, saved(output), find_convention("aiter"));
}

TEST(SeededQuant, NamesEveryConventionAloneAndWithEachSlip) {
  const Matrix<float> x = gaussian(40, 320, 1);
  for (const Convention& convention : conventions()) {
    const std::string name(convention.name);
    const Quantized output = quantized(x, name);
    const QuantDiagnosis alone = diagnose(x, output);
    EXPECT_EQ(alone.as_expected, name == "aiter" || name == "torchao_even") << name;
    EXPECT_THAT(alone.matches(), Contains(name));
    for (const std::string& match : alone.matches())
      EXPECT_TRUE(quantized(x, match) == output) << name << " is not " << match;
    EXPECT_THAT(alone.scale_rules, ElementsAre(name_of(convention.rules.scale))) << name;
    EXPECT_THAT(alone.tie_rules, ElementsAre(name_of(convention.rules.ties))) << name;

    EXPECT_THAT(diagnose(x, {nibbles_swapped(output.data), output.scale}).matches(),
                Contains(name + "+nibbles-swapped"));
    EXPECT_THAT(diagnose(x, {output.data, transposed(output.scale)}).matches(), Contains(name + "+transposed"));
    EXPECT_THAT(diagnose(x, {output.data, plus(output.scale, -2)}).matches(), Contains(name + "+scale-offset"));
    EXPECT_THAT(diagnose(x, {output.data, shuffled(output.scale, kDefaultScaleLayout, 255)}).matches(),
                Contains(name + "+aiter_e8m0_shuffle"));
  }
}

TEST(SeededQuant, ClaimsNothingForGarbage) {
  const Matrix<float> x = gaussian(16, 256, 1);
  const Quantized right = quantized(x);
  const Quantized other = quantized(gaussian(16, 256, 2));
  for (const Quantized& output :
       {other, Quantized{right.data, other.scale}, Quantized{other.data, right.scale},
        Quantized{random_bytes(16, 128, 1), random_bytes(16, 8, 2)}, Quantized{{16, 128}, {16, 8}}}) {
    EXPECT_THAT(diagnose(x, output).matches(), IsEmpty());
  }
}

TEST(DiagnoseQuant, NamesAllFourAspectsAtOnce) {
  const Matrix<float> x = gaussian(128, 256, 1);
  const Quantized output = quantize(x.view(), {ScaleRule::ceil, TieRule::toward_zero});
  const QuantDiagnosis result =
      diagnose(x, {nibbles_swapped(output.data), shuffled(output.scale, "triton_cdna4_mfma32")});
  EXPECT_EQ(result.cause(), "scale-rule-ceil+ties-toward-zero+triton_cdna4_mfma32+nibbles-swapped");
  EXPECT_THAT(result.scale_rules, ElementsAre("ceil"));
  EXPECT_THAT(result.tie_rules, ElementsAre("toward zero"));
  EXPECT_THAT(result.nibble_orders, ElementsAre("high-first"));
  EXPECT_THAT(result.scale_layouts, ElementsAre("triton_cdna4_mfma32"));
}

TEST(DiagnoseQuant, TheExpectedConventionGoesUnsaid) {
  const Matrix<float> x = gaussian(8, 128, 1);
  const Quantized output = quantized(x);
  EXPECT_EQ(diagnose(x, {nibbles_swapped(output.data), output.scale}).cause(), "nibbles-swapped");
}

TEST(DiagnoseQuant, TheSignOfZeroIsNoMismatch) {
  const Matrix<float> x = gaussian(8, 128, 1);
  const QuantDiagnosis result = diagnose(x, quantize(x.view(), {.negative_zero = NegativeZero::never}));
  EXPECT_TRUE(result.as_expected);
  EXPECT_THAT(result.matches(), Contains("aiter"));
}

TEST(DiagnoseQuant, WithNoFitShowsTheFirstBlockThatDiffers) {
  Matrix<float> x(4, 64, 1);
  x(2, 40) = 4;
  Quantized output = quantized(x);
  output.data(2, 20) ^= 1;
  const QuantDiagnosis result = diagnose(x, output);
  EXPECT_THAT(result.matches(), IsEmpty());
  const std::string text = explain(result);
  EXPECT_THAT(text, HasSubstr("row 2, block 1. Its maximum is 4."));
  EXPECT_THAT(text, HasSubstr("expected 127 (2^0), actual 127 (2^0)"));
  EXPECT_THAT(text, ::testing::ContainsRegex("40 +4 +4 +0x6 +4 +0x7 +6 +<"));
}

TEST(DiagnoseQuant, ProbesTellConventionsApartOnOneBlock) {
  Matrix<float> x(1, 64);
  x(0, 0) = 6.5F;
  for (const char* name : {"torchao_rceil", "torchao_ceil", "aiter_torch_2026_03", "triton_kernels_2025_up"}) {
    const auto run = [&](MatrixView<float> input) {
      return store(quantized(input, name), find_layout(kRowMajor), find_layout(kDefaultScaleLayout), 0xAB);
    };
    EXPECT_GT(diagnose_quant(x, run(x), find_convention("aiter")).scale_rules.size(), 1U);
    const QuantDiagnosis result = diagnose_quant(x, run(x), find_convention("aiter"), run);
    EXPECT_THAT(result.matches(), Contains(name));
    EXPECT_EQ(result.causes.size(), 1U) << explain(result);
  }
}

TEST(DiagnoseQuant, RefusesCodesOfAnotherSize) {
  EXPECT_THROW(diagnose(gaussian(4, 64, 1), quantized(gaussian(4, 128, 1))), InputError);
}

}  // namespace
}  // namespace mxv::diagnose::test
