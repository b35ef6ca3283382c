#include <gmock/gmock.h>

#include <algorithm>
#include <bit>

#include "diagnose/faulty_kernel.hpp"
#include "diagnose/layout.hpp"
#include "diagnose/quant.hpp"

// Bugs that were shipped, each at the smallest size that shows it.

namespace mxv::diagnose::test {
namespace {

using namespace reference;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// One block, as a producer wrote it. The rest of it is zeros.
QuantDiagnosis diagnose_block(const std::vector<float>& values, const std::vector<std::uint8_t>& codes,
                              std::uint8_t scale) {
  Matrix<float> x(1, kBlockSize);
  std::ranges::copy(values, x.data());
  StoredMatrix output{1, kBlockSize, std::vector<std::uint8_t>(kBlockBytes), {scale}};
  for (std::size_t index = 0; index < codes.size(); ++index) output.data[index / 2] |= codes[index] << (index % 2 * 4);
  return diagnose_quant(x, output, find_convention("aiter"));
}

LayoutDiagnosis diagnose_bytes(const Bytes& expected, const Bytes& actual) {
  return diagnose_layout(expected.flat(), {expected.rows(), expected.cols()}, actual.flat());
}

Bytes varied_scales(std::size_t rows, std::size_t cols) {
  Bytes scales = random_bytes(rows, cols, 1);
  for (std::uint8_t& scale : scales.flat()) scale = 120 + scale % 8;
  return scales;
}

// ROCm/aiter#974
TEST(FieldBugs, TiesGoAwayFromZero) {
  EXPECT_TRUE(diagnose_block({3, -0.625}, {7, 0xA}, 126).as_expected);
  const QuantDiagnosis result = diagnose_block({3, -0.625}, {7, 0xB}, 126);
  EXPECT_EQ(result.cause(), "aiter_pre975");
  EXPECT_THAT(result.tie_rules, ElementsAre("away"));
  EXPECT_TRUE(diagnose_block({12, 0.5, std::bit_cast<float>(0x3F000003)}, {7, 0, 1}, 128).as_expected);
}

// ROCm/aiter#3992
TEST(FieldBugs, EveryThresholdIsInclusive) {
  const std::vector<float> ties{6, 0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5};
  EXPECT_TRUE(diagnose_block(ties, {7, 0, 2, 2, 4, 4, 6, 6}, 127).as_expected);
  EXPECT_THAT(diagnose_block(ties, {7, 1, 2, 3, 4, 5, 6, 7}, 127).tie_rules, ElementsAre("away"));
  EXPECT_THAT(diagnose_block(ties, {7, 0, 1, 2, 3, 4, 5, 6}, 127).tie_rules, ElementsAre("toward zero"));
}

// tenstorrent/tt-metal#51971
TEST(FieldBugs, StickyBitsAreLost) {
  EXPECT_TRUE(diagnose_block({6, 0.25000006F, 0.9F}, {7, 1, 2}, 127).as_expected);
  EXPECT_THAT(diagnose_block({6, 0.25000006F, 0.9F}, {7, 0, 2}, 127).matches(), ElementsAre("double-rounding"));
}

// vllm-project/vllm#43557
TEST(FieldBugs, TheExponentOfAmaxOverSixIsTruncated) {
  EXPECT_THAT(diagnose_block({2.7F}, {7}, 125).scale_rules, ElementsAre("rfloor"));
  EXPECT_THAT(diagnose_block({5.5}, {7}, 126).matches(), Contains("triton_kernels_2025_down"));
}

// vllm-project/vllm#35979
TEST(FieldBugs, TheExponentOffsetIsSubtractedTwice) {
  EXPECT_THAT(diagnose_block({4, 1}, {6, 2}, 125).matches(), Contains("scale-offset"));
  EXPECT_THAT(diagnose_block({4, 1}, {7, 6}, 125).matches(), Contains("scale-offset"));
  const Bytes scales = varied_scales(4, 4);
  EXPECT_THAT(diagnose_bytes(scales, plus(scales, -2)).causes.at(0).sentence, HasSubstr("divides the values by 4"));
}

// ROCm/aiter#3212
TEST(FieldBugs, FourScaleRulesCoexist) {
  Matrix<float> x(3, kBlockSize);
  std::ranges::copy(std::array{5.0F, 6.5F, 7.0F}, x.data());
  std::swap(x(0, 1), x(1, 0));
  std::swap(x(0, 2), x(2, 0));
  const auto rules = [&](std::vector<std::uint8_t> scales) {
    const StoredMatrix output{3, kBlockSize, std::vector<std::uint8_t>(3 * kBlockBytes), std::move(scales)};
    return diagnose_quant(x, output, find_convention("aiter")).scale_rules;
  };
  EXPECT_THAT(rules({127, 127, 127}), ElementsAre("floor"));
  EXPECT_THAT(rules({127, 127, 128}), ElementsAre("even"));
  EXPECT_THAT(rules({127, 128, 128}), Contains("rceil"));
  EXPECT_THAT(rules({128, 128, 128}), ElementsAre("ceil"));
}

// pytorch/ao#2939
TEST(FieldBugs, TheFirstElementIsInTheHighNibble) {
  EXPECT_EQ(diagnose_block({0.5, 6}, {7, 1}, 127).cause(), "nibbles-swapped");
  EXPECT_THAT(diagnose_bytes(Bytes(1, 1, 0x71), Bytes(1, 1, 0x17)).matches(), ElementsAre("nibbles-swapped"));
}

// kekzl/imp#567
TEST(FieldBugs, GgufPairsElementsSixteenApart) {
  EXPECT_EQ(diagnose_block({0, 6}, {0, 0, 7}, 127).cause(), "ggml_block");
  const Bytes codes = random_bytes(2, 16, 1);
  Bytes gguf(2, 16);
  for (std::size_t at = 0; at < gguf.size(); ++at) {
    gguf.data()[at] = code_at(codes.row(at / 16).data(), at % 16) | code_at(codes.row(at / 16).data(), at % 16 + 16)
                                                                        << 4;
  }
  EXPECT_EQ(diagnose_bytes(codes, gguf).cause(), "ggml_block");
  EXPECT_EQ(diagnose_bytes(gguf, codes).cause(), "ggml_block+inverse");
}

// ROCm/aiter#2900. Its kernel also stores 127 for the padding, and those stores race with the data.
TEST(FieldBugs, BandsStepByTheUnpaddedWidth) {
  const Bytes scales = varied_scales(33, 2);
  for (const bool stores_padding : {false, true}) {
    Bytes actual(256, 8);
    for (std::size_t row = 0; row < (stores_padding ? 256 : 33); ++row) {
      for (std::size_t col = 0; col < (stores_padding ? 8 : 2); ++col) {
        actual.data()[shuffle_offset(row, col, 2)] = row < 33 && col < 2 ? scales(row, col) : 127;
      }
    }
    ASSERT_EQ(actual.data()[64], scales(32, 0));
    EXPECT_THAT(diagnose_bytes(scales, actual).matches(), Contains("aiter_e8m0_shuffle+unpadded-stride"));
  }
  const auto read_scales = [](const StoredMatrix& b) {
    Bytes seen(b.rows, b.k / 32);
    for (std::size_t at = 0; at < seen.size(); ++at)
      seen.data()[at] = b.scale[shuffle_offset(at / seen.cols(), at % seen.cols(), seen.cols())];
    return seen;
  };
  const GemmInputs inputs = gaussian_inputs({8, 64, 192}, 1);
  const GemmDiagnosis result = diagnose_gemm(inputs, Kernel{.read_scales = read_scales}.run(inputs));
  EXPECT_EQ(result.cause(), "unpadded-stride");
  EXPECT_THAT(result.summary, HasSubstr("from column 32 on"));
}

// ROCm/rocm-libraries#11774 and #12232: the buffer has no room for the rows that the shuffle pads.
TEST(FieldBugs, RowsAreNotPadded) {
  for (const std::size_t rows : {8, 40}) {
    const Bytes scales = varied_scales(rows, 192);
    const LayoutDiagnosis result =
        diagnose_bytes(scales, Bytes(shuffled(scales, kDefaultScaleLayout).view().row_range(0, rows)));
    EXPECT_THAT(result.matches(), Contains("aiter_e8m0_shuffle"));
    EXPECT_THAT(explain(result), HasSubstr("lost"));
  }
}

// vllm-project/vllm#54773
TEST(FieldBugs, ShuffledScalesAreDeclaredPlain) {
  const Bytes scales = quantized(gaussian(64, 512, 1)).scale;
  EXPECT_THAT(diagnose_bytes(scales, shuffled(scales, "triton_kernels_cdna4")).matches(),
              Contains("triton_kernels_cdna4"));
}

// NVIDIA/cutlass#3535
TEST(FieldBugs, ScalesHaveTheOtherMajorOrder) {
  const Bytes scales = varied_scales(128, 8);
  EXPECT_THAT(diagnose_bytes(scales, shuffled(transposed(scales), "nvidia_blocked")).matches(),
              Contains("nvidia_blocked+transposed"));
}

// samuelzxu/kernelsanders, problems/amd_202602/mxfp4-mm/PROGRESS.md
TEST(FieldBugs, TheHalvesOfAWaveTradeScales) {
  const auto trade = [](Quantized& operand) {
    for (std::size_t at = 0; at < operand.scale.size(); at += 2)
      std::swap(operand.scale.data()[at], operand.scale.data()[at + 1]);
  };
  const GemmInputs inputs = gaussian_inputs({32, 32, 64}, 1);
  for (const Kernel& kernel :
       {Kernel{.spoil_a = trade}, Kernel{.spoil_b = {trade}}, Kernel{.spoil_a = trade, .spoil_b = {trade}}}) {
    EXPECT_THAT(diagnose_gemm(inputs, kernel.run(inputs)).matches(), Contains("scales-swapped"));
  }
}

// sgl-project/sglang#26884
TEST(FieldBugs, WeightsAreShuffledAndGateAndUpInterleaved) {
  const Bytes codes = random_bytes(64, 64, 1);
  EXPECT_THAT(diagnose_bytes(codes, shuffled(interleaved(codes, 16), kDefaultWeightLayout)).matches(),
              ::testing::IsSupersetOf({"aiter_a16w4_weight_gate_up", "aiter_weight_16x16+gate-up"}));
  const auto prepare = [](Quantized& b) {
    b = {shuffled(interleaved(b.data, 1), kDefaultWeightLayout), interleaved(b.scale, 1)};
  };
  const GemmInputs inputs = gaussian_inputs({8, 64, 128}, 1, false);
  EXPECT_THAT(diagnose_gemm(inputs, Kernel{.spoil_b = {prepare}}.run(inputs)).matches(),
              Contains("aiter_weight_16x16+gate-up"));
}

}  // namespace
}  // namespace mxv::diagnose::test
