#include "diagnose/gemm.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "diagnose/faulty_kernel.hpp"
#include "support/error.hpp"

namespace mxv::diagnose::test {
namespace {

using namespace reference;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr Shape kSmall{16, 64, 512};

GemmDiagnosis diagnose(const Kernel& kernel, const GemmInputs& inputs = gaussian_inputs(kSmall, 1)) {
  return diagnose_gemm(inputs, kernel.run(inputs));
}

GemmDiagnosis diagnose_with_probes(const Kernel& kernel, const GemmInputs& inputs) {
  return diagnose_gemm(inputs, kernel.run(inputs), {}, [&](const GemmInputs& probe) { return kernel.run(probe); });
}

class SeededGemm : public ::testing::TestWithParam<Shape> {};

TEST_P(SeededGemm, NamesEverySingleFault) {
  unsigned seed = 0;
  for (const Planted& fault : planted_faults()) {
    Kernel kernel;
    fault.plant(kernel);
    const GemmDiagnosis result = diagnose(kernel, gaussian_inputs(GetParam(), ++seed));
    EXPECT_FALSE(result.as_expected) << fault.name;
    EXPECT_THAT(result.matches(), Contains(fault.name)) << explain(result);
  }
}

TEST_P(SeededGemm, ClaimsNothingForGarbage) {
  const auto [m, n, k] = GetParam();
  const GemmInputs inputs = gaussian_inputs(GetParam(), 1);
  const Matrix<Bf16> right = Kernel().run(inputs);
  const Matrix<float> noise = gaussian(m, n, 2);
  const Bytes bits = random_bytes(m, 2 * n, 3);
  const std::vector<std::function<float(std::size_t)>> garbage{
      [&](std::size_t at) { return noise.data()[at] * std::sqrt(static_cast<float>(inputs.b.k)); },
      [&](std::size_t at) {
        return to_float(Bf16{static_cast<std::uint16_t>(bits.data()[2 * at] << 8 | bits.data()[2 * at + 1])});
      },
      [&](std::size_t at) { return to_float(right.data()[at]) + noise.data()[at] / 8; },
      [&](std::size_t at) { return to_float(right.data()[at]) * (1 + noise.data()[at] / 256); },
      [](std::size_t) { return 0.0F; },
      [](std::size_t) { return NAN; }};
  for (const auto& value_at : garbage) {
    Matrix<Bf16> c(m, n);
    for (std::size_t at = 0; at < c.size(); ++at) c.data()[at] = to_bf16(value_at(at));
    const GemmDiagnosis result = diagnose_gemm(inputs, c);
    EXPECT_FALSE(result.as_expected);
    EXPECT_THAT(result.matches(), IsEmpty()) << explain(result);
    EXPECT_FALSE(result.partial) << explain(result);
    EXPECT_FALSE(result.quantization_noise);
  }
}

INSTANTIATE_TEST_SUITE_P(Shapes, SeededGemm,
                         ::testing::Values(Shape{4, 96, 512}, Shape{19, 288, 448}, Shape{32, 64, 2048}));

TEST(SeededGemmPairs, NamesNineInTenAndNoWrongCause) {
  const std::vector<Planted> faults = planted_faults();
  constexpr std::array kShapes{Shape{8, 64, 512}, Shape{19, 96, 448}, Shape{4, 128, 768}};
  unsigned pairs = 0;
  unsigned named = 0;
  for (auto first = faults.begin(); first != faults.end(); ++first) {
    for (auto second = first + 1; second != faults.end(); ++second) {
      if (first->part == second->part) continue;
      Kernel kernel;
      first->plant(kernel);
      second->plant(kernel);
      ++pairs;
      const GemmInputs inputs = gaussian_inputs(kShapes[pairs % kShapes.size()], pairs);
      const GemmDiagnosis result = diagnose(kernel, inputs);
      const bool found = names(result.matches(), {first->name, second->name});
      named += found ? 1 : 0;
      // One fault may hide the other, as when the scales of a dropped block are read from zero padding.
      const auto suffices = [&](const Planted& fault) {
        Kernel single;
        fault.plant(single);
        return names(result.matches(), {fault.name}) &&
               std::ranges::equal(single.run(inputs).flat(), kernel.run(inputs).flat(), [](Bf16 left, Bf16 right) {
                 return std::abs(to_float(left) - to_float(right)) < 1e-30;
               });
      };
      EXPECT_TRUE(found || result.causes.empty() || suffices(*first) || suffices(*second))
          << first->name << '+' << second->name << '\n'
          << explain(result);
      if (!found) std::printf("not named: %s+%s\n", first->name.c_str(), second->name.c_str());
    }
  }
  std::printf("named %u of %u pairs\n", named, pairs);
  EXPECT_GE(10 * named, 9 * pairs);
}

TEST(DiagnoseGemm, ProbesNameFaultsOnTinyCases) {
  for (const Planted& fault : planted_faults()) {
    Kernel kernel;
    fault.plant(kernel);
    GemmInputs inputs = gaussian_inputs({1, 16, 256}, 4);
    for (std::size_t col = 0; col < 256; ++col) inputs.a(0, col) = std::ldexp(inputs.a(0, col), col / 32 % 2 * -3.0);
    inputs.a(0, 1) = 6.5F;
    inputs.a(0, 2) = 2.5F;
    inputs.a(0, 3) = 0.75F;
    inputs.a(0, 33) = 7;
    const GemmDiagnosis result = diagnose_with_probes(kernel, inputs);
    EXPECT_FALSE(result.as_expected) << fault.name;
    EXPECT_THAT(result.matches(), Contains(fault.name)) << explain(result);
  }
}

TEST(DiagnoseGemm, AProbeRefutesACauseThatFitsOneInputOnly) {
  const GemmInputs inputs = gaussian_inputs(kSmall, 1);
  const auto sound = [](const GemmInputs& probe) { return Kernel().run(probe); };
  EXPECT_THAT(diagnose_gemm(inputs, Kernel{.convention = "aiter_pre975"}.run(inputs), {}, sound).matches(), IsEmpty());
}

TEST(DiagnoseGemm, NamesFaultsWhereSumsAreInexact) {
  GemmInputs inputs = gaussian_inputs(kSmall, 5);
  for (std::size_t at = 0; at < inputs.a.size(); ++at)
    inputs.a.data()[at] = std::ldexp(inputs.a.data()[at], at / 32 * 7 % 41 - 20.0);
  EXPECT_TRUE(diagnose({}, inputs).as_expected);
  EXPECT_EQ(diagnose({.convention = "aiter_pre975"}, inputs).cause(), "aiter_pre975");
  EXPECT_EQ(diagnose({.truncates = true}, inputs).cause(), "output-truncated");
}

TEST(DiagnoseGemm, ARightOutputMatchesTheConventionAndItsAliases) {
  const GemmDiagnosis result = diagnose({});
  EXPECT_TRUE(result.as_expected);
  EXPECT_EQ(result.cause(), std::nullopt);
  EXPECT_THAT(result.matches(), ElementsAre("aiter", "torchao_even"));
}

TEST(DiagnoseGemm, ListsAllThatTheDataCannotTellApart) {
  EXPECT_THAT(
      diagnose({.convention = "torchao_floor"}).matches(),
      ::testing::UnorderedElementsAre("ocp_gfloat", "ocp_microxcaling_even", "torchao_floor", "triton_kernels_down"));
  EXPECT_THAT(diagnose({.factor = 4}).matches(), ElementsAre("constant-factor", "scale-offset"));
}

TEST(DiagnoseGemm, RowMajorFilesMayBeTheSourceOfWhatTheKernelGot) {
  const GemmInputs inputs = gaussian_inputs({8, 256, 512}, 2, false);
  const auto scales = [&](const std::function<Bytes(const Bytes&)>& seen) {
    return diagnose({.read_scales = [&](const StoredMatrix& b) { return seen(b.plain().scale); }}, inputs).matches();
  };
  EXPECT_THAT(scales([](const Bytes& plain) { return read_as(plain, kDefaultScaleLayout, 256, 16); }),
              Contains("aiter_e8m0_shuffle"));
  EXPECT_THAT(scales([](const Bytes& plain) { return shuffled(plain, kDefaultScaleLayout); }),
              ::testing::IsSupersetOf({"aiter_e8m0_shuffle", "row_major", "shuffled-twice"}));
  EXPECT_THAT(scales([](const Bytes& plain) { return read_as(transposed(plain), kRowMajor, 256, 16); }),
              Contains("transposed"));
}

TEST(DiagnoseGemm, SaysWhichKRangeIsLost) {
  const auto weight = [](std::size_t block, std::size_t) { return block < 3 ? 1.0F : 0.0F; };
  const GemmDiagnosis result = diagnose({.weight = weight}, gaussian_inputs({8, 64, 192}, 1));
  ASSERT_EQ(result.cause(), "k-range");
  EXPECT_THAT(result.causes[0].sentence, HasSubstr("elements 96 to 191 are dropped"));
  const auto gap = [](std::size_t block, std::size_t) { return block == 77 ? 0.0F : 1.0F; };
  EXPECT_THAT(explain(diagnose({.weight = gap}, gaussian_inputs({16, 64, 6400}, 1))), HasSubstr("2464 to 2495"));
}

TEST(DiagnoseGemm, RecognisesAtomicAdditionsInBf16) {
  for (const std::size_t parts : {4, 8, 16}) {
    const GemmDiagnosis result =
        diagnose({.bf16_parts = parts, .parts_in_any_order = true}, gaussian_inputs({16, 64, 2048}, 1));
    EXPECT_THAT(result.matches(), ElementsAre("bf16-partials")) << parts;
  }
  EXPECT_EQ(diagnose({.convention = "aiter_pre975", .bf16_parts = 4, .parts_in_any_order = true}).cause(),
            "aiter_pre975+bf16-partials");
}

TEST(DiagnoseGemm, OfTheSplitsThatFitAtomicsTheSimplestIsGiven) {
  for (const unsigned seed : {1, 2, 3}) {
    const GemmDiagnosis result =
        diagnose({.bf16_parts = 8, .parts_in_any_order = true}, gaussian_inputs({4, 32, 1024}, seed));
    EXPECT_THAT(explain(result), HasSubstr(" 8 parts")) << seed;
  }
}

/// C, where `combine` makes one output of the sums over `parts` equal ranges of K.
Matrix<Bf16> combined(const GemmInputs& inputs, std::size_t parts, Bf16 (*combine)(const std::vector<float>&)) {
  const Matrix<float> a = dequantize(quantized(inputs.a));
  const Matrix<float> b = dequantize(inputs.b.plain());
  Matrix<Bf16> c(a.rows(), b.rows());
  for (std::size_t output = 0; output < c.size(); ++output) {
    std::vector<float> sums(parts);
    for (std::size_t k = 0; k < a.cols(); ++k)
      sums[k * parts / a.cols()] += a(output / c.cols(), k) * b(output % c.cols(), k);
    c.data()[output] = combine(sums);
  }
  return c;
}

TEST(DiagnoseGemm, TruncatedPartialSumsAreNotTakenForAtomics) {
  const GemmInputs inputs = gaussian_inputs({4, 32, 1024}, 1);
  const Matrix<Bf16> c = combined(inputs, 4, [](const std::vector<float>& sums) {
    const auto truncated = [](float x) { return std::bit_cast<float>(std::bit_cast<std::uint32_t>(x) & 0xFFFF0000); };
    float total = 0;
    for (const float sum : sums) total = truncated(total + truncated(sum));
    return to_bf16(total);
  });
  EXPECT_EQ(diagnose_gemm(inputs, c).cause(), "bf16-partials+output-truncated");
}

TEST(DiagnoseGemm, CoarseOutputsAreNotTakenForAtomics) {
  const GemmInputs inputs = gaussian_inputs({16, 64, 2048}, 1);
  const auto whole = [](const std::vector<float>& sums) { return to_bf16(std::round(sums[0])); };
  const auto halves = [](const std::vector<float>& sums) { return to_bf16(std::round(2 * sums[0]) / 2); };
  EXPECT_THAT(diagnose_gemm(inputs, combined(inputs, 1, whole)).matches(), IsEmpty());
  EXPECT_THAT(diagnose_gemm(inputs, combined(inputs, 1, halves)).matches(), IsEmpty());
}

TEST(DiagnoseGemm, AFactorMayBeAppliedBeforeTheSum) {
  const GemmInputs inputs = gaussian_inputs({32, 256, 512}, 1);
  const Matrix<Bf16> c = combined(inputs, 16, [](const std::vector<float>& sums) {
    float total = 0;
    for (const float sum : sums) total += 1.37F * sum;
    return to_bf16(total);
  });
  EXPECT_EQ(diagnose_gemm(inputs, c).cause(), "constant-factor");
}

TEST(DiagnoseGemm, APartialFitIsLabelledAndNotClaimed) {
  const GemmInputs inputs = gaussian_inputs(kSmall, 1);
  Matrix<Bf16> c = Kernel{.convention = "aiter_pre975"}.run(inputs);
  std::ranges::fill(c.row(15), Bf16{0});
  const GemmDiagnosis result = diagnose_gemm(inputs, c);
  EXPECT_THAT(result.matches(), IsEmpty());
  ASSERT_TRUE(result.partial);
  EXPECT_THAT(result.partial->cause.names, Contains("aiter_pre975"));
  EXPECT_NEAR(result.partial->share, 15.0 / 16, 0.002);
  EXPECT_THAT(result.partial->cause.sentence, HasSubstr("in row 15"));
}

TEST(DiagnoseGemm, OneOutputIsNoEvidence) {
  const GemmInputs inputs = gaussian_inputs({1, 1, 64}, 1, false);
  for (std::uint16_t bits = 0x4000; bits < 0x4100; bits += 16) {
    EXPECT_EQ(diagnose_gemm(inputs, Matrix<Bf16>(1, 1, Bf16{bits})).cause(), std::nullopt);
  }
}

TEST(DiagnoseGemm, TracesANanToItsScaleByte) {
  GemmInputs inputs = gaussian_inputs({4, 64, 320}, 1);
  Matrix<Bf16> c = Kernel().run(inputs);
  inputs.b.scale[shuffle_offset(37, 11, 16)] = 255;
  for (std::size_t row = 0; row < c.rows(); ++row) c(row, 37) = kBf16Nan;
  const GemmDiagnosis padding = diagnose_gemm(inputs, c);
  ASSERT_EQ(padding.nan_sources.size(), 1U);
  EXPECT_EQ(padding.nan_sources[0].offset, shuffle_offset(37, 11, 16));
  EXPECT_TRUE(padding.nan_sources[0].in_padding);
  EXPECT_THAT(padding.summary, HasSubstr("in column 37"));

  inputs.b.scale[shuffle_offset(37, 2, 16)] = 255;
  const GemmDiagnosis data = diagnose_gemm(inputs, c);
  ASSERT_EQ(data.nan_sources.size(), 1U);
  EXPECT_EQ(data.nan_sources[0].block, 2U);
  EXPECT_FALSE(data.nan_sources[0].in_padding);
}

TEST(DiagnoseGemm, TracesARowOfNansToATinyBlockOfA) {
  GemmInputs inputs = gaussian_inputs({4, 64, 320}, 1);
  std::ranges::fill(inputs.a.row(2).subspan(64, 32), 0x1p-126F);
  inputs.b.scale.back() = 255;
  Matrix<Bf16> c = Kernel().run(inputs);
  std::ranges::fill(c.row(2), kBf16Nan);
  const std::string text = explain(diagnose_gemm(inputs, c));
  EXPECT_THAT(text, HasSubstr("row 2 of C seem to come from block 2"));
  EXPECT_THAT(text, ::testing::Not(HasSubstr("B's scales")));
}

TEST(DiagnoseGemm, KnowsQuantisationNoise) {
  GemmInputs inputs = gaussian_inputs(kSmall, 1);
  const Matrix<float> b = gaussian(kSmall.n, kSmall.k, 1001);
  Matrix<Bf16> c(kSmall.m, kSmall.n);
  for (std::size_t at = 0; at < c.size(); ++at) {
    const auto row = inputs.a.row(at / c.cols());
    c.data()[at] = to_bf16(std::inner_product(row.begin(), row.end(), b.row(at % c.cols()).begin(), 0.0));
  }
  const GemmDiagnosis unsure = diagnose_gemm(inputs, c);
  EXPECT_TRUE(unsure.quantization_noise);
  EXPECT_THAT(unsure.matches(), IsEmpty());
  EXPECT_NEAR(unsure.relative_error, 0.16, 0.02);

  inputs.b_original = b;
  EXPECT_EQ(diagnose_gemm(inputs, c).cause(), "unquantized-a+unquantized-b");
  EXPECT_TRUE(diagnose({.quantizes_a = false}).quantization_noise);
  EXPECT_FALSE(diagnose({.convention = "torchao_floor"}).quantization_noise);
}

TEST(DiagnoseGemm, WeightOnlyExpectsAnUnquantisedA) {
  const GemmInputs inputs = gaussian_inputs(kSmall, 1);
  const auto weight_only = [&](const Kernel& kernel) {
    return diagnose_gemm(inputs, kernel.run(inputs), {.weight_only = true});
  };
  EXPECT_TRUE(weight_only({.quantizes_a = false}).as_expected);
  EXPECT_EQ(weight_only({.quantizes_a = false, .truncates = true}).cause(), "output-truncated");
  EXPECT_EQ(weight_only({}).cause(), "aiter");
}

TEST(DiagnoseGemm, ADumpedAShowsWhichStageDiverges) {
  GemmInputs inputs = gaussian_inputs(kSmall, 1);
  inputs.a_quantized =
      store(quantized(inputs.a, "aiter_pre975"), find_layout(kRowMajor), find_layout(kDefaultScaleLayout));
  EXPECT_EQ(diagnose({}, inputs).cause(), "aiter_pre975");
  EXPECT_EQ(diagnose({.truncates = true}, inputs).cause(), "aiter_pre975+output-truncated");

  inputs.a = {};
  EXPECT_TRUE(diagnose({}, inputs).as_expected);
  const auto unshuffled = [](Quantized& a) {
    a.scale = read_as(shuffled(a.scale, kDefaultScaleLayout), kRowMajor, 16, 16);
  };
  const GemmDiagnosis result = diagnose({.spoil_a = unshuffled}, inputs);
  ASSERT_EQ(result.cause(), "row_major");
  EXPECT_THAT(result.causes[0].sentence, HasSubstr("A's scales"));
}

TEST(DiagnoseGemm, TheOriginalWeightsShowThatARightProductHadWrongScales) {
  GemmInputs inputs = gaussian_inputs(kSmall, 1, false);
  inputs.b_original = gaussian(kSmall.n, kSmall.k, 1001);
  EXPECT_TRUE(diagnose({}, inputs).as_expected);
  inputs.b.scale = bytes_of(shuffled(inputs.b.plain().scale, "triton_cdna4_mfma32"));
  EXPECT_EQ(diagnose({}, inputs).cause(), "triton_cdna4_mfma32");
}

TEST(DiagnoseGemm, AFactorMayComeBeforeThePartialSumsAreRounded) {
  EXPECT_EQ(diagnose({.weight = [](auto, auto) { return 3.0F; }, .bf16_parts = 4}).cause(),
            "constant-factor+bf16-partials");
}

TEST(DiagnoseGemm, RefusesSizesThatDisagree) {
  EXPECT_THROW(diagnose_gemm(gaussian_inputs(kSmall, 1), Matrix<Bf16>(16, 63)), InputError);
}

}  // namespace
}  // namespace mxv::diagnose::test
