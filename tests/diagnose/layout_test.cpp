#include "diagnose/layout.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "diagnose/faulty_kernel.hpp"

namespace mxv::diagnose::test {
namespace {

using namespace reference;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

LayoutDiagnosis diagnose(const Bytes& expected, const Bytes& actual) {
  const std::array shape{actual.rows(), actual.cols()};
  return diagnose_layout(expected.flat(), {expected.rows(), expected.cols()}, actual.flat(), shape);
}

/// Nine in ten of these are the same byte.
Bytes real_scales(std::size_t rows, std::size_t cols, unsigned seed = 1) {
  return quantized(gaussian(rows, 32 * cols, seed)).scale;
}

/// x.reshape(dims).permute(order)
Bytes permuted(const Bytes& x, const std::vector<std::size_t>& dims, const std::vector<std::size_t>& order) {
  Bytes result = x;
  for (std::size_t from = 0; from < x.size(); ++from) {
    std::vector<std::size_t> index(dims.size());
    for (std::size_t axis = dims.size(), rest = from; axis-- > 0; rest /= dims[axis]) index[axis] = rest % dims[axis];
    std::size_t to = 0;
    for (const std::size_t axis : order) to = to * dims[axis] + index[axis];
    result.data()[to] = x.data()[from];
  }
  return result;
}

Bytes with_unpadded_stride(const Bytes& plain) {
  Bytes result = shuffled(Bytes(plain.rows(), plain.cols()), kDefaultScaleLayout);
  for (std::size_t row = 0; row < plain.rows(); ++row) {
    for (std::size_t col = 0; col < plain.cols(); ++col)
      result.data()[shuffle_offset(row, col, plain.cols())] = plain(row, col);
  }
  return result;
}

struct Step {
  std::string name;
  int stage;  ///< Steps are applied in this order, and two of one stage make no pair.
  std::function<Bytes(const Bytes&)> apply;
};

std::vector<Step> steps() {
  const auto shuffle = [](const Bytes& x) { return shuffled(x, kDefaultScaleLayout); };
  return {{"gate-up", 0, [](const Bytes& x) { return interleaved(x, 16); }},
          {"gate-up", 0, [](const Bytes& x) { return interleaved(x, 1); }},
          {"transposed", 1, transposed},
          {"aiter_e8m0_shuffle", 2, shuffle},
          {"nvidia_blocked", 2, [](const Bytes& x) { return shuffled(x, "nvidia_blocked"); }},
          {"shuffled-twice", 2, [=](const Bytes& x) { return shuffle(shuffle(x)); }},
          {"inverse", 2,
           [](const Bytes& x) {
             Bytes padded = shuffled(x, kDefaultScaleLayout);
             std::ranges::fill(padded.flat(), 0);
             for (std::size_t row = 0; row < x.rows(); ++row) std::ranges::copy(x.row(row), padded.row(row).begin());
             return read_as(padded, kDefaultScaleLayout, padded.rows(), padded.cols());
           }},
          {"unpadded-stride", 2, with_unpadded_stride},
          {"nibbles-swapped", 3, nibbles_swapped},
          {"scale-offset", 4, [](const Bytes& x) { return plus(x, -2); }}};
}

TEST(DiagnoseLayout, FindsEveryLayoutWhateverThePaddingHolds) {
  for (const Layout& layout : layouts()) {
    for (const Extent extent : {Extent{96, 64}, Extent{300, 9}, Extent{64, 128, 3}}) {
      if (layout.name == kRowMajor || !fits(layout, extent)) continue;
      const Bytes expected = real_scales(extent.experts * extent.rows, extent.cols);
      const LayoutMap map(layout, extent);
      Bytes actual = map.forward(expected.flat());
      const Bytes junk = random_bytes(actual.rows(), actual.cols(), 2);
      for (std::size_t at = 0; at < actual.size(); ++at) {
        if (map.is_padding(map.position_at(at))) actual.data()[at] = junk.data()[at];
      }
      const LayoutDiagnosis result = diagnose_layout(expected.flat(), extent, actual.flat());
      EXPECT_FALSE(result.as_expected);
      EXPECT_THAT(result.matches(), Contains(layout.name)) << explain(result);
    }
  }
}

TEST(DiagnoseLayout, ListsAliasesAndNothingElse) {
  const Bytes scales = real_scales(256, 16);
  EXPECT_THAT(diagnose(scales, shuffled(scales, kDefaultScaleLayout)).matches(),
              ::testing::UnorderedElementsAre("aiter_e8m0_shuffle", "aiter_a16w4_scale", "aiter_a16w4_scale_padded",
                                              "triton_cdna4_mfma16", "triton_kernels_cdna4"));
  const LayoutDiagnosis same = diagnose(scales, scales);
  EXPECT_TRUE(same.as_expected);
  EXPECT_THAT(same.matches(), ::testing::ElementsAre("row_major"));
}

TEST(SeededLayout, NamesEverySlipAndEveryPair) {
  const std::vector<Step> all = steps();
  for (const Bytes& expected : {real_scales(128, 46), real_scales(320, 90, 2)}) {
    for (auto first = all.begin(); first != all.end(); ++first) {
      const Bytes once = first->apply(expected);
      EXPECT_THAT(diagnose(expected, once).matches(), Contains(first->name));
      for (auto second = first + 1; second != all.end(); ++second) {
        // After a transpose the width is a multiple of 8, so the unpadded stride is the right one.
        if (first->stage == second->stage || (first->name == "transposed" && second->name == "unpadded-stride"))
          continue;
        const LayoutDiagnosis result = diagnose(expected, second->apply(once));
        EXPECT_TRUE(names(result.matches(), {first->name, second->name})) << first->name << '+' << second->name << '\n'
                                                                          << explain(result);
      }
    }
  }
}

TEST(SeededLayout, ClaimsNothingForGarbage) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    const Bytes expected = real_scales(64 << seed, 14, seed);
    Bytes scrambled = expected;
    std::ranges::shuffle(scrambled.flat(), std::mt19937(seed));
    for (const Bytes& actual : {scrambled, real_scales(expected.rows(), 14, seed + 9), random_bytes(256, 16, seed),
                                Bytes(expected.rows(), 14, 126), Bytes(256, 16, 0)}) {
      const LayoutDiagnosis result = diagnose(expected, actual);
      EXPECT_THAT(result.matches(), IsEmpty()) << explain(result);
      EXPECT_EQ(result.expression, "");
      EXPECT_FALSE(result.partial) << explain(result);
    }
  }
}

TEST(DiagnoseLayout, InfersAnUnknownLayoutFromRealScales) {
  const Bytes scales = real_scales(192, 48);
  EXPECT_EQ(diagnose(scales, permuted(scales, {12, 4, 4, 8, 3, 2}, {3, 0, 5, 2, 4, 1})).expression,
            "x.reshape(12, 4, 4, 8, 3, 2).permute(3, 0, 5, 2, 4, 1).reshape(192, 48)");
  const Bytes codes = random_bytes(64, 96, 1);
  EXPECT_EQ(diagnose(codes, nibbles_swapped(permuted(codes, {8, 8, 12, 8}, {0, 2, 1, 3}))).expression,
            "(x << 4 | x >> 4).reshape(8, 8, 12, 8).permute(0, 2, 1, 3).reshape(64, 96)");
}

TEST(DiagnoseLayout, InfersAnUnknownPaddedLayout) {
  const Bytes scales = real_scales(200, 30);
  for (Bytes padded : {Bytes(256, 32, 0), Bytes(256, 32, 127), random_bytes(256, 32, 3)}) {
    for (std::size_t row = 0; row < scales.rows(); ++row) std::ranges::copy(scales.row(row), padded.row(row).begin());
    EXPECT_EQ(
        diagnose(scales, permuted(padded, {4, 4, 16, 8, 4}, {0, 3, 2, 4, 1})).expression,
        "torch.nn.functional.pad(x, (0, 2, 0, 56)).reshape(4, 4, 16, 8, 4).permute(0, 3, 2, 4, 1).reshape(256, 32)");
  }
}

TEST(DiagnoseLayout, AsksForAProbeWhereTheValuesDoNotSufficeAndTheProbeSettlesIt) {
  const auto unknown = [](const Bytes& x) { return permuted(x, {8, 8, 2, 8}, {3, 1, 0, 2}); };
  Bytes scales(64, 16, 126);
  scales(21, 6) = 127;
  const LayoutDiagnosis unsure = diagnose(scales, unknown(scales));
  EXPECT_TRUE(unsure.needs_probe);
  EXPECT_EQ(unsure.expression, "");
  EXPECT_THAT(explain(unsure), HasSubstr("probe"));

  const std::vector<LayoutProbe> probes = layout_probe({64, 16});
  const LayoutDiagnosis sure = diagnose(probes[0].bytes, unknown(probes[0].bytes));
  EXPECT_FALSE(sure.needs_probe);
  EXPECT_EQ(sure.expression, "x.reshape(8, 8, 2, 8).permute(3, 1, 0, 2).reshape(64, 16)");
  ASSERT_EQ(probes.size(), 3U);
  EXPECT_EQ(probes[1].bytes(21, 5) + 256 * probes[2].bytes(21, 5), 21 * 16 + 5 + 1);
}

TEST(DiagnoseLayout, ASpoiltShuffleIsOnlyAPartialFit) {
  const Bytes codes = random_bytes(64, 128, 1);
  Bytes actual = shuffled(codes, kDefaultWeightLayout);
  std::fill(actual.flat().end() - 16 * 128, actual.flat().end(), 0);
  const LayoutDiagnosis result = diagnose(codes, actual);
  EXPECT_THAT(result.matches(), IsEmpty());
  ASSERT_TRUE(result.partial);
  EXPECT_NEAR(result.partial->share, 0.75, 0.01);
  EXPECT_THAT(result.partial->cause.sentence, HasSubstr("from row 48 on"));
}

TEST(DiagnoseLayout, FindsTheShardOfARank) {
  const Bytes scales = real_scales(512, 16);
  const LayoutDiagnosis result =
      diagnose(scales, shuffled(Bytes(scales.view().row_range(256, 256)), kDefaultScaleLayout));
  ASSERT_EQ(result.cause(), "aiter_e8m0_shuffle+shard");
  EXPECT_THAT(result.causes[0].sentence, HasSubstr("rank 1 of 2"));
  EXPECT_THAT(result.matches(), Not(Contains("aiter_e8m0_shuffle")));
}

TEST(DiagnoseLayout, TheFixHasTheShapeOfTheShard) {
  const Bytes whole = random_bytes(512, 16, 1);
  const LayoutDiagnosis result = diagnose(whole, shuffled(Bytes({&whole(256, 0), 256, 16}), kDefaultScaleLayout));
  ASSERT_EQ(result.cause(), "aiter_e8m0_shuffle+shard");
  EXPECT_THAT(result.causes[0].fix, HasSubstr("--shape 256x16 "));
}

TEST(DiagnoseLayout, TheFixAndThePaddingCoverEveryExpert) {
  const Bytes experts = random_bytes(512, 7, 1);
  std::vector<std::uint8_t> stored = bytes_of(shuffled(Bytes({&experts(0, 0), 256, 7}), kDefaultScaleLayout, 0));
  std::ranges::copy(shuffled(Bytes({&experts(256, 0), 256, 7}), kDefaultScaleLayout, 255).flat(),
                    std::back_inserter(stored));
  const LayoutDiagnosis result = diagnose_layout(experts.flat(), {256, 7, 2}, stored, std::array{stored.size()});
  ASSERT_EQ(result.cause(), "aiter_e8m0_shuffle");
  EXPECT_THAT(result.causes[0].fix, HasSubstr("--shape 2x256x7 "));
  EXPECT_THAT(result.notes, Contains(HasSubstr("512 bytes, holds various bytes, 256 of them 255")));
}

}  // namespace
}  // namespace mxv::diagnose::test
