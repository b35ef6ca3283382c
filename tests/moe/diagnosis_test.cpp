#include <gmock/gmock.h>

#include "diagnose/moe.hpp"
#include "fixtures/moe.hpp"
#include "io/tensor_file.hpp"
#include "slow_moe.hpp"
#include "support/error.hpp"
#include "testing/testing.hpp"

namespace mxv::testing {
namespace {

using namespace reference;
using diagnose::MoeDiagnosis;
using diagnose::MoeInputs;
using diagnose::StoredMatrix;
using ::testing::Contains;
using ::testing::HasSubstr;

MoeInputs inputs_of(fixtures::MoeRecipe recipe) {
  const MoeLayer layer = generate_moe(recipe);
  const auto stored = [&](Quantized MoeExpert::* matrix) {
    return [matrix, expert = layer.expert](std::size_t index) {
      return diagnose::store(expert(index).*matrix, find_layout(kDefaultWeightLayout), find_layout(kDefaultScaleLayout),
                             120);
    };
  };
  return {layer.x, layer.ids, layer.weights, layer.experts, stored(&MoeExpert::w13), stored(&MoeExpert::w2)};
}

constexpr fixtures::MoeShape kShape{.m = 6, .hidden = 128, .inter = 128, .experts = 7, .top_k = 3};

using Plant = std::function<void(MoeInputs&, MoeRules&)>;

Matrix<float> faulty_output(MoeInputs inputs, const Plant& plant) {
  MoeRules rules;
  plant(inputs, rules);
  return slow_moe(layer_of(inputs), rules, {HRounding::h, SumRounding::weighted});
}

MoeDiagnosis diagnosed(const Plant& plant, fixtures::MoeRecipe recipe = {kShape}) {
  const MoeInputs inputs = inputs_of(recipe);
  return diagnose_moe(inputs, faulty_output(inputs, plant));
}

void expect_cause(const MoeDiagnosis& diagnosis, const char* name, const char* words) {
  ASSERT_EQ(diagnosis.cause(), name) << explain(diagnosis);
  EXPECT_THAT(diagnosis.causes[0].sentence, HasSubstr(words));
}

TEST(DiagnoseMoe, NamesTheReadingOfARightKernel) {
  const MoeDiagnosis diagnosis = diagnosed([](MoeInputs&, MoeRules&) {});
  EXPECT_TRUE(diagnosis.as_expected);
  EXPECT_EQ(diagnosis.reading, "rounds h and each weighted output to bf16");
}

TEST(DiagnoseMoe, FindsWhichSlotsWereDroppedDoubledOrMisrouted) {
  expect_cause(diagnosed([](MoeInputs& inputs, MoeRules&) {
                 for (std::size_t token = 0; token < kShape.m; ++token) inputs.ids(token, 2) = -1;
               }),
               "slot-dropped", "slot 2 of every token");
  expect_cause(diagnosed([](MoeInputs& inputs, MoeRules&) { inputs.weights(3, 1) *= 2; }), "slot-doubled",
               "slot 1 of token 3");
  expect_cause(diagnosed([](MoeInputs& inputs, MoeRules&) {
                 std::int32_t stranger = 0;
                 while (std::ranges::count(inputs.ids.row(4), stranger) != 0) ++stranger;
                 inputs.ids(4, 0) = stranger;
               }),
               "wrong-expert", "slot 0 of token 4");
  expect_cause(diagnosed([](MoeInputs& inputs, MoeRules&) { std::ranges::fill(inputs.ids.flat().subspan(12), -1); },
                         {kShape, fixtures::MoeValues::crowded}),
               "slot-dropped", "after its first 4");
}

TEST(DiagnoseMoe, NamesFaultsOfTheWeights) {
  expect_cause(diagnosed([](MoeInputs& inputs, MoeRules&) { std::ranges::fill(inputs.weights.flat(), 1.0F); }),
               "weight-missing", "every slot");
  expect_cause(diagnosed([](MoeInputs& inputs, MoeRules&) {
                 for (float& weight : inputs.weights.flat()) weight *= weight;
               }),
               "weight-twice", "twice");
  expect_cause(diagnosed([](MoeInputs&, MoeRules& rules) { rules.weighted = Weighted::h; }), "weight-stage",
               "multiplies h");
}

TEST(DiagnoseMoe, TellsWhichQuantiserHasTheWrongTieRule) {
  expect_cause(diagnosed([](MoeInputs&, MoeRules& rules) { rules.x.rules.ties = TieRule::away; }), "tie-rule",
               "quantising x,");
  expect_cause(diagnosed([](MoeInputs&, MoeRules& rules) { rules.h.rules.ties = TieRule::away; }), "tie-rule",
               "quantising h,");
  EXPECT_THAT(
      diagnosed([](MoeInputs&, MoeRules& rules) { rules.x.rules.ties = rules.h.rules.ties = TieRule::away; }).matches(),
      Contains("aiter_pre975"));
}

TEST(DiagnoseMoe, NamesOtherVariantsAndMisreadWeights) {
  expect_cause(diagnosed([](MoeInputs&, MoeRules& rules) { rules.gate_up = GateUp::interleaved; }), "gate-up-order",
               "interleaved");
  expect_cause(diagnosed([](MoeInputs&, MoeRules& rules) { rules.x.format = rules.h.format = &kBf16; }),
               "unquantized-a", "x and h");
  expect_cause(diagnosed([](MoeInputs& inputs, MoeRules&) {
                 inputs.w13 = [right = inputs.w13](std::size_t expert) {
                   StoredMatrix matrix = right(expert);
                   matrix.data_layout = &find_layout(kRowMajor);
                   return matrix;
                 };
               }),
               "row_major", "codes of w13");
}

TEST(DiagnoseMoe, HandsOneExpertsProductToTheGemmDiagnosis) {
  const Plant stops_early = [](MoeInputs& inputs, MoeRules&) {
    inputs.w2 = [right = inputs.w2](std::size_t expert) {
      Quantized plain = right(expert).plain();
      for (std::size_t row = 0; row < plain.data.rows(); ++row)
        std::ranges::fill(plain.data.row(row).last(kBlockBytes), 0);
      return diagnose::store(plain, find_layout(kRowMajor), find_layout(kRowMajor));
    };
  };
  const MoeInputs inputs = inputs_of({kShape});
  const Matrix<float> y = faulty_output(inputs, stops_early);
  EXPECT_EQ(diagnose_moe(inputs, y).cause(), std::nullopt);
  expect_cause(diagnose_moe(inputs, y, {},
                            [&](const Matrix<float>& weights) {
                              MoeInputs probe = inputs;
                              probe.weights = weights;
                              return faulty_output(probe, stops_early);
                            }),
               "k-range", "second product");
}

TEST(DiagnoseMoe, ClaimsNoCauseForNoise) {
  const MoeInputs inputs = inputs_of({kShape});
  Matrix<float> y = faulty_output(inputs, [](MoeInputs&, MoeRules&) {});
  y(1, 7) *= 2;
  const MoeDiagnosis diagnosis = diagnose_moe(inputs, y);
  EXPECT_FALSE(diagnosis.as_expected);
  EXPECT_EQ(diagnosis.cause(), std::nullopt);
}

TEST(DiagnoseMoe, RefusesToPassWhatItCannotJudge) {
  MoeInputs inputs = inputs_of({kShape});
  std::ranges::fill(inputs.x.flat(), NAN);
  EXPECT_THROW(diagnose_moe(inputs, inputs.x), InputError);
}

TEST(DiagnoseMoe, TheCommandReadsADumpByItsUsualNames) {
  const MoeInputs inputs = inputs_of({kShape});
  const Matrix<float> right = faulty_output(inputs, [](MoeInputs&, MoeRules&) {});
  const Matrix<float> wrong = faulty_output(inputs, [](MoeInputs& changed, MoeRules&) { changed.weights(2, 0) = 0; });
  const std::vector<std::int64_t> ids(inputs.ids.flat().begin(), inputs.ids.flat().end());
  std::array<std::vector<std::uint8_t>, 4> bytes;
  for (std::size_t expert = 0; expert < kShape.experts; ++expert) {
    const std::array parts{inputs.w13(expert).data, inputs.w13(expert).scale, inputs.w2(expert).data,
                           inputs.w2(expert).scale};
    for (std::size_t i = 0; i < parts.size(); ++i) bytes[i].insert(bytes[i].end(), parts[i].begin(), parts[i].end());
  }
  const auto floats = [](const Matrix<float>& matrix) {
    return io::Tensor::borrow(io::DType::f32, {matrix.rows(), matrix.cols()}, matrix.flat());
  };
  const auto part = [&](std::size_t index, io::Dims shape) {
    return io::Tensor::borrow(io::DType::u8, std::move(shape), std::span(bytes[index]));
  };
  const TempDir folder;
  io::write_tensor_file(folder / "t.safetensors",
                        {{"x", floats(inputs.x)},
                         {"topk_ids", io::Tensor::borrow(io::DType::i64, {6, 3}, std::span(ids))},
                         {"topk_weights", floats(inputs.weights)},
                         {"w13_shuffle", part(0, {7, 256, 64})},
                         {"w13_scale_sh", part(1, {7 * 256, 8})},
                         {"w2_shuffle", part(2, {7, 128, 64})},
                         {"w2_scale_sh", part(3, {7 * 256, 8})},
                         {"y", floats(right)},
                         {"wrong", floats(wrong)}});
  const auto run = [&](std::vector<std::string> more) {
    more.insert(more.begin(), {"diagnose", "moe", "t.safetensors", "--weight-layout", "aiter_weight_16x16",
                               "--scale-layout", "aiter_e8m0_shuffle"});
    return run_mxverify(more, folder.path());
  };
  EXPECT_EQ(run({}).status, 0) << run({}).err;
  EXPECT_EQ(run({"--y", "t.safetensors:wrong", "--json", "report.json"}).status, 1);
  EXPECT_THAT(read_text(folder / "report.json"), HasSubstr(R"("cause": "slot-dropped")"));
  EXPECT_EQ(run({"--topk-ids", "t.safetensors:x"}).status, 2);
  EXPECT_EQ(run({"--y", "t.safetensors:topk_weights"}).status, 2);
}

}  // namespace
}  // namespace mxv::testing
