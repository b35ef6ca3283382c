#include <gtest/gtest.h>

#include <set>

#include "fixtures/blocks.hpp"
#include "fixtures/exact_operands.hpp"
#include "reference/each_cpu_path.hpp"
#include "reference/judge.hpp"
#include "support/error.hpp"

namespace mxv::reference {
namespace {

using fixtures::exact_operands;
using fixtures::ExactRecipe;
using fixtures::ExactValues;
using fixtures::Random;

/// Gaussian blocks whose exponents lie within `spread` of `exponent`.
Quantized gaussian(std::size_t rows, std::size_t k, const ElementFormat& format, int exponent, int spread,
                   Random& random) {
  Matrix<Bf16> x(rows, k);
  for (std::size_t first = 0; first < x.size(); first += kBlockSize)
    fixtures::fill_gaussian(x.flat().subspan(first).first<kBlockSize>(), exponent + random.between(-spread, spread),
                            random);
  return quantize(x.view(), {}, format);
}

Quantized row_of(const ElementFormat& format, std::initializer_list<double> values) {
  Quantized row = Quantized::zeros(1, kBlockSize, format);
  std::ranges::fill(row.scale.flat(), kE8m0Bias);
  for (std::size_t i = 0; i < values.size(); ++i)
    set_code(format, row.data.data(), i, encode(format, values.begin()[i]));
  return row;
}

void expect_fast_matches_definition(QuantizedView a, QuantizedView b, const Epilogue& epilogue, unsigned partials = 0) {
  const auto bits = [](const Interval<float>& x) {
    return std::tuple(std::bit_cast<int>(x.nearest), std::bit_cast<int>(x.lowest), std::bit_cast<int>(x.highest),
                      x.demand);
  };
  std::vector<ProductElement<float>> want(a.rows() * b.rows());
  for (std::size_t i = 0; i < want.size(); ++i)
    want[i] = element_bounds(a, b, i / b.rows(), i % b.rows(), epilogue, partials);
  testing::on_each_cpu_path([&] {
    for (const bool keep_sums : {false, true}) {
      const Product<float> got = gemm_bounds(a, b, epilogue, {2, keep_sums, partials});
      for (std::size_t i = 0; i < want.size(); ++i) {
        ASSERT_EQ(bits(got.allowed(i / b.rows(), i % b.rows())), bits(want[i].allowed)) << i;
        ASSERT_TRUE(!keep_sums || want[i].allowed.demand == Demand::nan || got.sums.data()[i] == want[i].sums) << i;
      }
    }
  });
}

TEST(ElementFormats, HaveTheRangesOfTheMxSpecification) {
  const auto range = [](const ElementFormat& format) { return std::pair(decode(format, 1), largest(format)); };
  EXPECT_EQ(range(kMxfp4), std::pair(0.5, 6.0));
  EXPECT_EQ(range(kMxfp8E4m3), std::pair(0x1p-9, 448.0));
  EXPECT_EQ(range(kMxfp8E5m2), std::pair(0x1p-16, 57344.0));
  EXPECT_EQ(range(kMxfp6E2m3), std::pair(0.125, 7.5));
  EXPECT_EQ(range(kMxfp6E3m2), std::pair(0.0625, 28.0));
  EXPECT_TRUE(std::isnan(decode(kMxfp8E4m3, 0xFF)) && std::isnan(decode(kMxfp8E5m2, 0x7D)));
  EXPECT_EQ(decode(kMxfp8E5m2, 0xFC), -HUGE_VAL);
  EXPECT_EQ(&find_format("f16", FormatRole::a), &kF16);
  for (const char* name : {"NVFP4", "mxint8", "bf16", "e4m3fnuz"}) EXPECT_THROW(find_format(name), InputError);
}

TEST(ElementFormats, EveryCodeAndMidpointRoundsAsItsRuleSays) {
  for (const ElementFormat* each : formats(FormatRole::a)) {
    const ElementFormat& format = *each;
    for (std::uint32_t code = 0; code < format.largest_code(); ++code) {
      const double middle = (decode(format, code) + decode(format, code + 1)) / 2;
      ASSERT_EQ(encode(format, -decode(format, code)), code | format.sign_bit());
      ASSERT_EQ(encode(format, std::nextafter(middle, 0), TieRule::away), code);
      ASSERT_EQ(encode(format, std::nextafter(middle, HUGE_VAL), TieRule::toward_zero), code + 1);
      ASSERT_EQ(encode(format, middle, TieRule::toward_zero), code);
      ASSERT_EQ(encode(format, middle, TieRule::away), code + 1);
      ASSERT_EQ(encode(format, middle), code + code % 2);
      ASSERT_EQ(round_to(format, middle), decode(format, code + code % 2));
    }
    EXPECT_EQ(encode(format, HUGE_VAL), format.largest_code());
  }
  EXPECT_EQ(round_to(kF16, 65519.9), 65504);
  EXPECT_EQ(round_to(kF16, -65520), -HUGE_VALF);
  EXPECT_EQ(round_to(kF32, 0x1.8p-149), 0x1p-148F);
}

TEST(ElementFormats, SixBitCodesLieLowestBitsFirst) {
  std::array<std::uint8_t, 24> bytes{};
  for (std::uint32_t i = 0; i < 4; ++i) set_code(kMxfp6E2m3, bytes.data(), i, std::array{0x01, 0x3F, 0x00, 0x21}[i]);
  EXPECT_EQ(bytes, (std::array<std::uint8_t, 24>{0xC1, 0x0F, 0x84}));
  EXPECT_EQ(code_at(kMxfp6E2m3, bytes.data(), 3), 0x21);
  EXPECT_EQ(block_codes(kMxfp6E2m3, bytes.data())[1], 0x3F);
}

TEST(ElementFormats, ScaleRulesStepAtTheFormatsOwnThresholds) {
  const auto first_raised = [](std::string_view convention, const ElementFormat& format) {
    const auto byte = [&](Bf16 amax) { return scale_byte(to_float(amax), find_convention(convention).rules, format); };
    Bf16 amax = to_bf16(1.0F);
    EXPECT_EQ(byte(amax), kE8m0Bias - format.most_exponent());
    while (byte(amax) == byte(to_bf16(1.0F))) ++amax.bits;
    return to_float(amax);
  };
  EXPECT_EQ(first_raised("torchao_even", kMxfp8E4m3), 1.9375F);
  EXPECT_EQ(first_raised("torchao_even", kMxfp6E3m2), 1.875F);
  EXPECT_EQ(first_raised("aiter", kMxfp8E4m3), 1.75F);
  EXPECT_EQ(first_raised("torchao_rceil", kMxfp8E5m2), 1.75F + 0x1p-7F);
  EXPECT_EQ(first_raised("torchao_rceil", kMxfp6E2m3), 1.875F + 0x1p-7F);
  EXPECT_EQ(first_raised("ocp_gfloat", kMxfp8E4m3), 2);
}

TEST(AnyFormats, TheBiasIsOneMoreTermOfTheExactSum) {
  const Quantized a = row_of(kF16, {2047, 1});
  const Quantized b = row_of(kMxfp8E4m3, {448, 0.5});
  const auto with_bias = [&](float bias) { return gemm_bounds(a, b, {&kF32, {&bias, 1}}).allowed(0, 0); };
  EXPECT_EQ(with_bias(0.125), (Interval<float>{917056.625, 917056.625, 917056.625, Demand::exact}));
  // Now S is past 2^24 q, so d = 33 * 2^-23 * S = 3.61.
  EXPECT_EQ(with_bias(0x1p-5F), (Interval<float>{917056.5, 917052.9375, 917060.125, Demand::bounded}));
  EXPECT_EQ(gemm_bounds(a, b, {&kF16}).nearest(0, 0), HUGE_VALF);
  EXPECT_EQ(with_bias(NAN).demand, Demand::nan);
  EXPECT_THROW(gemm_bounds(a, b, {&kF32, std::array{1.0F, 2.0F}}), InputError);
}

TEST(AnyFormats, InfAndNanElementsFollowIeee) {
  Quantized a = row_of(kMxfp8E5m2, {0, 1});
  a.data(0, 0) = 0xFC;
  const Interval<float> infinite = gemm_bounds(a, row_of(kMxfp4, {2, 1}), {}).allowed(0, 0);
  EXPECT_TRUE(infinite.accepts(-HUGE_VALF));
  EXPECT_FALSE(infinite.accepts(1));
  EXPECT_EQ(gemm_bounds(a, row_of(kMxfp4, {0, 1}), {}).demand(0, 0), Demand::nan);
}

TEST(AnyFormats, TheFastMethodMatchesTheDefinitionInEveryMix) {
  Random random(1);
  for (const ElementFormat* a_format : formats(FormatRole::a)) {
    for (const ElementFormat* b_format : formats()) {
      for (const auto& [exponent, spread] : {std::pair(0, 0), {0, 3}, {0, 45}, {-62, 1}, {62, 1}}) {
        const ElementFormat* output = random.pick(formats(FormatRole::output));
        SCOPED_TRACE(::testing::Message() << a_format->name << " by " << b_format->name << " to " << output->name
                                          << ", " << exponent << " " << spread);
        Quantized a = gaussian(7, 288, *a_format, exponent, spread, random);
        Quantized b = gaussian(9, 288, *b_format, exponent, spread, random);
        for (std::uint8_t& byte : a.data.row(2)) byte = random.below(256);
        std::ranges::fill(a.data.row(3), 0);
        b.scale(4, 1) = kE8m0Nan;
        std::vector<float> bias(random.one_in(2) ? 0 : b.data.rows());
        for (float& term : bias) term = to_float(fixtures::any_value(random.between(-30, 4), random));
        expect_fast_matches_definition(a, b, {output, bias}, random.one_in(4) ? 3 : 0);
      }
    }
  }
}

TEST(AnyFormats, TheFastMethodMatchesTheDefinitionAcrossPatches) {
  Random random(2);
  for (const auto& [m, n, k] : {std::tuple(487, 3, 64), {2, 261, 64}, {24, 70, 2080}})
    expect_fast_matches_definition(gaussian(m, k, kMxfp8E4m3, 0, 0, random), gaussian(n, k, kMxfp8E4m3, 0, 0, random),
                                   {&kF16});
}

// Whole mantissas of one sign fill a float run to its last bit, and a fine element beside them would be lost in it.
TEST(AnyFormats, FineElementsCountBesideFullRuns) {
  Random random(3);
  for (const std::size_t k : {256, 800}) {
    const auto operand = [&](std::size_t rows) {
      Quantized x = gaussian(rows, k, kMxfp8E4m3, 0, 0, random);
      std::ranges::fill(x.scale.flat(), kE8m0Bias);
      for (std::uint8_t& code : x.data.flat()) code = random.one_in(24) ? random.below(0x48) : 0x77 + random.below(8);
      return x;
    };
    expect_fast_matches_definition(operand(21), operand(37), {&kF32});
    expect_fast_matches_definition(gaussian(19, k, kMxfp8E5m2, 0, 0, random), gaussian(35, k, kMxfp8E4m3, 0, 1, random),
                                   {&kF32});
  }
}

/// Calls `test(recipe)` for each pair of formats and class of values, with and without a quantiser.
template <class Test>
void for_each_recipe(fixtures::Shape shape, Test test) {
  std::size_t seed = 0;
  for (const ElementFormat* a : formats(FormatRole::a)) {
    for (const ElementFormat* b : formats()) {
      for (const ExactValues values : fixtures::kExactValues) {
        ExactRecipe recipe{shape, a, b, formats(FormatRole::output)[seed % 3], values, seed};
        ++seed;
        SCOPED_TRACE(::testing::Message()
                     << a->name << " by " << b->name << ", " << name_of(values) << ", K = " << shape.k);
        test(recipe);
        recipe.quantizer = conventions()[seed % conventions().size()].rules;
        if (a->scaled) test(recipe);
      }
    }
  }
}

TEST(ExactOperands, EverySumIsExactAndFitsTheOutput) {
  for (const fixtures::Shape shape : {fixtures::Shape{9, 8, 32}, {6, 6, 256}, {3, 2, 2080}, {2, 1, 66560}}) {
    for_each_recipe(shape, [](const ExactRecipe& recipe) {
      const fixtures::ExactOperands operands = exact_operands(recipe);
      const Product<float> product = gemm_bounds(operands.a_q, operands.b_q, {recipe.output, operands.bias});
      ASSERT_EQ(judge(product, product.nearest).exact, product.nearest.size());
      ASSERT_TRUE(std::ranges::all_of(product.nearest.flat(), [](float x) { return std::isfinite(x); }));
      if (recipe.values == ExactValues::wide && *recipe.a_format != kF16) return;
      const Matrix<float> b = dequantize(operands.b_q);
      ASSERT_TRUE(std::ranges::all_of(b.flat(), [](float x) { return round_to(kF16, x) == x; }));
    });
  }
}

TEST(ExactOperands, EveryCodeMeetsAPartnerThatIsNotZero) {
  for_each_recipe({48, 48, 256}, [](ExactRecipe recipe) {
    if (recipe.values == ExactValues::wide || !recipe.a_format->scaled) return;
    if (recipe.quantizer) recipe.quantizer = find_convention("ocp_gfloat").rules;
    const fixtures::ExactOperands operands = exact_operands(recipe);
    for (const auto& [x, partner] :
         {std::pair(operands.a_q.view(), operands.b_q.view()), {operands.b_q, operands.a_q}}) {
      std::set<std::uint32_t> magnitudes;
      for (std::size_t i = 0; i < x.rows() * x.k(); ++i) {
        if (partner.value(i / x.k(), i % x.k()) != 0)
          magnitudes.insert(x.code(i / x.k(), i % x.k()) % x.format->sign_bit());
      }
      EXPECT_EQ(magnitudes.size(), x.format->largest_code() + 1);
    }
  });
}

TEST(ExactOperands, AnUnquantisedATakesEveryExponentAndMantissaBit) {
  for (const ElementFormat* format : {&kBf16, &kF16}) {
    const Quantized a = exact_operands({{6, 1, 16384}, format, &kMxfp4, &kF32, ExactValues::wide}).a_q;
    std::set<std::uint32_t> fields;
    std::uint32_t subnormal_bits = 0;
    for (std::size_t i = 0; i < a.data.size() / 2; ++i) {
      const std::uint32_t magnitude = code_at(*format, a.data.data(), i) % format->sign_bit();
      fields.insert(magnitude >> format->mantissa_bits);
      if (magnitude >> format->mantissa_bits == 0) subnormal_bits |= magnitude;
    }
    EXPECT_EQ(fields.size(), format == &kF16 ? 31 : 228);
    EXPECT_EQ(subnormal_bits + 1, 1U << format->mantissa_bits);
  }
}

TEST(ExactOperands, AQuantiserWithAnotherRuleChangesTheProduct) {
  for (const ElementFormat* format : formats()) {
    const auto operands =
        exact_operands({.shape = {16, 16, 256}, .a_format = format, .b_format = format, .quantizer = QuantRules{}});
    const auto product = [&](QuantRules rules) {
      return exact_gemm(quantize(operands.a.view(), rules, *format), operands.b_q).nearest;
    };
    for (const QuantRules other :
         {QuantRules{ScaleRule::floor}, {ScaleRule::rceil}, {ScaleRule::nearest}, {.ties = TieRule::away}})
      EXPECT_FALSE(product(other) == product({})) << format->name;
  }
}

}  // namespace
}  // namespace mxv::reference
