#include <gmock/gmock.h>

#include <cmath>

#include "diagnose/faulty_kernel.hpp"
#include "diagnose/matcher.hpp"
#include "diagnose/quant.hpp"
#include "fixtures/exact_operands.hpp"

namespace mxv::diagnose::test {
namespace {

using namespace reference;
using ::testing::Contains;
using ::testing::HasSubstr;

const Layout& plain = find_layout(kRowMajor);

Matrix<float> product(QuantizedView a, QuantizedView b, const Epilogue& epilogue) {
  return gemm_bounds(a, b, epilogue).nearest;
}

TEST(AnyFormats, FaultsAreNamedInEveryMix) {
  unsigned mix = 0;
  for (const ElementFormat* a_format : formats(FormatRole::a)) {
    for (const ElementFormat* b_format : formats()) {
      const ElementFormat* output = formats(FormatRole::output)[++mix % 3];
      SCOPED_TRACE(std::string(a_format->name) + " by " + std::string(b_format->name) + " to " +
                   std::string(output->name));
      // Sums are exact in every second mix.
      auto [values, a, b, bias] = fixtures::exact_operands({{8, 32, 256}, a_format, b_format, output});
      if (mix % 2 == 0) {
        a = quantize(gaussian(8, 256, mix).view(), {}, *a_format);
        b = quantize(gaussian(32, 256, mix + 100).view(), {}, *b_format);
        bias.assign(32, 2.5F);
      }
      const auto diagnose = [&, &a = a, &b = b, &bias = bias](const Matrix<float>& c) {
        return diagnose_gemm(row_major_inputs(a, b, bias), c, {.a_format = a_format, .output = output});
      };
      EXPECT_TRUE(diagnose(product(a, b, {output, bias})).as_expected);
      EXPECT_EQ(diagnose(product(a, b, {output})).cause(), "bias");
      Quantized misread = b;
      misread.scale = read_as(transposed(b.scale), kRowMajor, 32, 8);
      if (*output != kF16 || mix % 2 == 0) {
        EXPECT_THAT(diagnose(product(a, misread, {output, bias})).matches(), Contains("transposed"));
      }
      misread = {b.data, plus(b.scale, -1), b_format};
      EXPECT_THAT(diagnose(product(a, misread, {output, bias})).matches(), Contains("scale-offset"));
    }
  }
}

TEST(AnyFormats, AnOperandDecodedInAnotherFormatIsNamed) {
  const Quantized a = quantize(gaussian(8, 128, 1).view(), {}, kMxfp6E2m3);
  const Quantized b = quantize(gaussian(32, 128, 2).view(), {}, kMxfp8E5m2);
  const GemmDiagnosis result = diagnose_gemm(row_major_inputs(a, b), product({a.data, a.scale, &kMxfp6E3m2}, b, {}));
  EXPECT_EQ(result.cause(), "other-format");
  EXPECT_THAT(explain(result), HasSubstr("A is decoded as mxfp6_e3m2"));
}

TEST(AnyFormats, AWideOutputIsHeldToItsOwnPrecision) {
  const Quantized a = quantized(gaussian(8, 128, 1));
  const Quantized b = quantized(gaussian(32, 128, 2));
  for (const ElementFormat* output : {&kF16, &kF32})
    EXPECT_EQ(diagnose_gemm(row_major_inputs(a, b), product(a, b, {}), {.output = output}).cause(), "output-via-bf16");
}

TEST(AnyFormats, ProbesNameAFaultOnATinyCase) {
  const auto kernel = [](const GemmInputs& inputs) {
    return product(quantize(inputs.a.view(), find_convention("torchao_ceil").rules, kMxfp8E4m3), inputs.b.plain(),
                   {&kF32});
  };
  const GemmInputs inputs{.a = gaussian(1, 64, 1),
                          .b = store(quantize(gaussian(2, 64, 2).view(), {}, kMxfp6E3m2), plain, plain)};
  const auto truncating = [&](const GemmInputs& probe) {
    Matrix<float> c = kernel(probe);
    for (float& value : c.flat()) value = round_to(kBf16, value);
    return c;
  };
  const GemmExpectation expectation{
      .convention = &find_convention("torchao_ceil"), .a_format = &kMxfp8E4m3, .output = &kF32};
  EXPECT_EQ(diagnose_gemm(inputs, truncating(inputs), expectation, truncating).cause(), "output-via-bf16");
}

TEST(AnyFormats, QuantisersAreNamed) {
  const Matrix<float> x = gaussian(32, 256, 1);
  for (const ElementFormat* format : formats().subspan(1)) {
    const auto diagnose = [&](const Quantized& output) {
      return diagnose_quant(x, store(output, find_layout(kDefaultWeightLayout), plain),
                            find_convention("torchao_floor"));
    };
    const auto by = [&](const char* convention) {
      return quantize(x.view(), find_convention(convention).rules, *format);
    };
    EXPECT_TRUE(diagnose(by("ocp_gfloat")).as_expected);
    EXPECT_THAT(diagnose(by("torchao_rceil")).matches(), Contains("torchao_rceil")) << format->name;
    EXPECT_THAT(diagnose(by("ocp_microxcaling_nearest")).matches(), Contains("ocp_microxcaling_nearest"))
        << format->name;
    Quantized shifted = by("torchao_floor");
    shifted.scale = plus(shifted.scale, format->most_exponent());
    EXPECT_EQ(diagnose(shifted).cause(), "scale-offset") << format->name;
  }
}

TEST(AnyFormats, TheMatcherTakesThemAndNamesTheCause) {
  const auto [values, a, b, bias] = fixtures::exact_operands({{4, 16, 128}, &kBf16, &kMxfp8E4m3, &kF32});
  const auto matcher = IsProductOf(a, b, {&kF32, bias});
  const auto outputs = [](const Matrix<float>& c) { return std::vector(c.flat().begin(), c.flat().end()); };
  EXPECT_THAT(outputs(product(a, b, {&kF32, bias})), matcher);
  ::testing::StringMatchResultListener message;
  EXPECT_FALSE(::testing::ExplainMatchResult(matcher, outputs(product(a, b, {&kF32})), &message));
  EXPECT_THAT(message.str(), HasSubstr("The bias is not added"));
  EXPECT_THAT(std::vector<std::uint16_t>(64), ::testing::Not(matcher));
}

}  // namespace
}  // namespace mxv::diagnose::test
