#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "operations/cases.hpp"
#include "testing/testing.hpp"

namespace mxv::testing {
namespace {

using ::testing::HasSubstr;

constexpr const char* kShape = "m=6,hidden=128,inter=128,experts=4,top_k=3";

// The default suite asks every property of each shape: padding, poison, order and stale state too.
TEST(MoeKernel, PassesTheDefaultSuiteAndItsReadingIsNamed) {
  const TempDir folder;
  const ProgramResult result = run_mxverify({"check", "moe", "--strict", "--json", "report.json"}, folder.path());
  EXPECT_EQ(result.status, 0) << result.out;
  EXPECT_THAT(result.out, HasSubstr("Reading: it rounds h to bf16."));
  EXPECT_EQ(nlohmann::json::parse(read_text(folder / "report.json"))["targets"][0]["shapes"][0]["reading"],
            "rounds h to bf16");
}

TEST(MoeKernel, FailsAsAnotherVariantWithThatForItsCause) {
  for (const auto& [flag, value, cause] : {std::tuple("--gate-up", "interleaved", "gate-up-order"),
                                           {"--activation", "swiglu", "activation"},
                                           {"--convention", "torchao_floor", "scale-rule"}}) {
    const TempDir folder;
    const ProgramResult result = run_mxverify({"check", "moe", "--shape", kShape, flag, value}, folder.path());
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.out, HasSubstr(std::string("Matches: ") + cause)) << flag;
  }
}

TEST(MoeKernel, PassesTheGoldenFixturesWhichTheModelStillGives) {
  const TempDir folder;
  const std::string fixtures = source_dir() / "fixtures/moe";
  EXPECT_EQ(run_mxverify({"fixtures", "verify", fixtures}).status, 0);
  EXPECT_EQ(run_mxverify({"check", "moe", "--fixtures", fixtures}, folder.path()).status, 0);
}

// Of these 750 experts, the one token meets two.
TEST(MoeKernel, ALargeLayerHoldsOnlyItsRoutedExpertsAndIsStillJudged) {
  constexpr const char* kLarge = "m=1,hidden=256,inter=256,experts=750,top_k=2";
  const auto operation = operations::make_operation("moe", {}, {"w13_shuffle"});
  const operations::Inputs inputs = generate(*operation, {operations::parse_sizes(kLarge), "normal"});
  const auto routed = inputs["topk_ids"].matrix<std::int32_t>().flat();
  EXPECT_THAT(inputs["w13_shuffle"].held, ::testing::UnorderedElementsAre(routed[0], routed[1]));

  const TempDir folder;
  std::vector<std::string> command{"check", "moe", "--shape", kLarge, "--values", "normal"};
  EXPECT_EQ(run_mxverify(command, folder.path()).status, 0);
  command.insert(command.end(), {"--gate-up", "interleaved"});
  EXPECT_THAT(run_mxverify(command, folder.path()).out, HasSubstr("Matches: gate-up-order"));
}

TEST(MoeKernel, RefusesMoreSlotsThanExperts) {
  const ProgramResult result = run_mxverify({"check", "moe", "--shape", "m=1,hidden=64,inter=64,experts=2,top_k=3"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("only 2 experts"));
}

}  // namespace
}  // namespace mxv::testing
