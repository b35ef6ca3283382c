#include <gmock/gmock.h>

#include <set>

#include "fixtures/moe.hpp"
#include "slow_moe.hpp"
#include "support/error.hpp"

namespace mxv::testing {
namespace {

using namespace reference;
using namespace fixtures;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr MoeShape kShape{.m = 6, .hidden = 128, .inter = 64, .experts = 5, .top_k = 3};

MoeJudgement judged(const MoeLayer& layer, const MoeRules& rules, const Matrix<float>& y) {
  MoeModel model(layer, rules);
  return judge_moe(model, y);
}

TEST(MoeModel, AllowsWhatTheSlowTwinGivesInEveryVariantAndReading) {
  const ElementFormat* const formats[] = {&kMxfp4, &kMxfp8E4m3, &kBf16, &kMxfp6E3m2, &kF16};
  const ElementFormat* const outputs[] = {&kBf16, &kBf16, &kF32};
  std::size_t turn = 0;
  for (const ElementFormat* format : formats) {
    for (const MoeValues values : kDefaultMoeValues) {
      ++turn;
      const ActivationQuantizer quantizer{format, conventions()[turn % conventions().size()].rules};
      const MoeRules rules{quantizer,
                           quantizer,
                           turn % 2 == 0 ? MoeActivation::silu : MoeActivation::swiglu,
                           turn % 4 < 2 ? GateUp::halves : GateUp::interleaved,
                           turn % 7 == 0 ? Weighted::h : Weighted::output,
                           outputs[turn / 2 % 3]};
      const MoeLayer layer = generate_moe({kShape, values, turn, quantizer, turn % 5 < 2});
      MoeModel model(layer, rules);
      for (const MoeReading reading : moe_readings()) {
        const auto judgement = judge(model.bounds(reading), slow_moe(layer, rules, reading));
        EXPECT_EQ(judgement.wrong + judgement.excused, 0)
            << format->name << ' ' << name_of(values) << ' ' << describe(reading);
      }
    }
  }
}

TEST(MoeModel, LeavesNearlyEveryOutputASingleValueAndNamesTheReading) {
  const MoeLayer layer = generate_moe({{16, 256, 256, 8, 4}});
  MoeModel model(layer, {});
  for (const MoeReading reading : moe_readings()) {
    if (reading.h != HRounding::h && reading.sum != SumRounding::none) continue;
    const MoeJudgement judgement = judge_moe(model, slow_moe(layer, {}, reading));
    EXPECT_TRUE(judgement.passed());
    EXPECT_EQ(describe(judgement.reading), describe(reading));
    EXPECT_GT(judgement.exact_share(), 0.85) << describe(reading);
  }
}

TEST(MoeModel, RejectsAMixtureOfReadings) {
  const MoeLayer layer = generate_moe({kShape});
  Matrix<float> y = slow_moe(layer, {}, {});
  std::ranges::copy(slow_moe(layer, {}, {.sum = SumRounding::output}).row(0), y.data());
  EXPECT_FALSE(judged(layer, {}, y).passed());
}

TEST(MoeModel, RejectsOneOutputThatIsOffByAnUlp) {
  const MoeLayer layer = generate_moe({kShape, MoeValues::one_weight});
  Matrix<float> y = slow_moe(layer, {}, {});
  y(2, 5) = to_float(Bf16{static_cast<std::uint16_t>(to_bf16(y(2, 5)).bits + 1)});
  const MoeJudgement judgement = judged(layer, {}, y);
  ASSERT_EQ(judgement.wrong, 1);
  EXPECT_EQ(judgement.first_wrong[0].col, 5);
}

TEST(MoeModel, AllowsASumInBf16OnlyWhenToldAndStaysTightWithOneWeight) {
  constexpr MoeReading kAtomics{.sum = SumRounding::weighted};
  const MoeLayer layer = generate_moe({kShape});
  const Matrix<float> y = slow_moe(layer, {}, kAtomics, true);
  EXPECT_FALSE(judged(layer, {}, y).passed());
  for (const unsigned partials : {3U, 12U}) EXPECT_TRUE(judged(layer, {.bf16_partials = partials}, y).passed());

  const MoeLayer single = generate_moe({kShape, MoeValues::one_weight});
  EXPECT_GT(judged(single, {.bf16_partials = 3}, slow_moe(single, {}, kAtomics, true)).exact_share(), 0.99);
}

TEST(MoeModel, ExcusesOnlyTheTokensThatAreNotFinite) {
  const MoeLayer layer = generate_moe({kShape, MoeValues::nonfinite});
  const MoeJudgement judgement = judged(layer, {}, slow_moe(layer, {}, {}));
  EXPECT_TRUE(judgement.passed());
  EXPECT_EQ(judgement.excused, 2 * kShape.hidden);
}

TEST(MoeModel, ReadsOnlyTheExpertsThatAreRoutedTo) {
  MoeLayer layer = generate_moe({{2, 64, 32, 300, 2}});
  layer.ids(1, 1) = -1;
  const std::set<std::size_t> routed(layer.ids.data(), layer.ids.data() + 3);
  std::set<std::size_t> read;
  layer.expert = [&, expert = layer.expert](std::size_t index) {
    read.insert(index);
    return expert(index);
  };
  EXPECT_TRUE(judged(layer, {}, slow_moe(layer, {}, {})).passed());
  EXPECT_EQ(read, routed);
}

TEST(MoeModel, RefusesAnExpertThatIsNotThere) {
  MoeLayer layer = generate_moe({kShape});
  layer.ids(4, 1) = 5;
  EXPECT_THAT([&] { MoeModel(layer, {}); }, ThrowsMessage<InputError>(HasSubstr("topk_ids[4, 1] is 5")));
}

TEST(MoeCases, RouteAsTheirNamesSay) {
  const auto tokens_of = [](const MoeLayer& layer, int expert) { return std::ranges::count(layer.ids.flat(), expert); };
  constexpr MoeShape kWide{40, 32, 32, 260, 3};
  EXPECT_EQ(tokens_of(generate_moe({kWide, MoeValues::tile_edge}), 259), 33);
  EXPECT_EQ(tokens_of(generate_moe({kWide, MoeValues::shared}), 259), 40);
  const MoeLayer crowded = generate_moe({kWide, MoeValues::crowded});
  EXPECT_EQ(tokens_of(crowded, crowded.ids(0, 0)), 40);
  EXPECT_EQ(std::ranges::count(generate_moe({kWide, MoeValues::one_weight}).weights.flat(), 0.0F), 80);
  for (const MoeValues values : kDefaultMoeValues) {
    for (const MoeShape shape : {kWide, MoeShape{9, 32, 32, 3, 3}, MoeShape{1, 32, 32, 1, 1}}) {
      const MoeLayer layer = generate_moe({shape, values});
      for (std::size_t token = 0; token < shape.m; ++token) {
        const std::set<std::size_t> distinct(layer.ids.row(token).begin(), layer.ids.row(token).end());
        EXPECT_EQ(distinct.size(), shape.top_k);
        EXPECT_LT(*distinct.rbegin(), shape.experts);
      }
    }
  }
}

}  // namespace
}  // namespace mxv::testing
