#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "leaderboard/shapes.hpp"
#include "report/formats.hpp"
#include "report/text.hpp"
#include "sample_report.hpp"

namespace mxv::report {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(Reports, JsonHasTheFixedKeys) {
  const auto json = nlohmann::json::parse(render_json({failing_report("k.hip")}));
  EXPECT_EQ(json.at("version"), 1);
  EXPECT_EQ(json.at("verdict"), "fail");
  const auto& target = json.at("targets").at(0);
  for (const char* key : {"name", "verdict", "cases", "declined", "kernels"}) EXPECT_TRUE(target.contains(key)) << key;
  const auto& finding = target.at("findings").at(0);
  EXPECT_EQ(finding.at("kind"), "mismatch");
  EXPECT_EQ(finding.at("severity"), "error");
  EXPECT_EQ(finding.at("shape"), nlohmann::json({2, 16, 64}));
  EXPECT_TRUE(finding.at("cause").is_null() && finding.at("replay").is_null());
}

TEST(Reports, JunitCountsFailuresAndNeverShowsAGapAsAPass) {
  EXPECT_THAT(render_junit({failing_report("k.hip")}), HasSubstr(R"(tests="4" failures="2" errors="0")"));
  TargetReport nothing{.name = "k.hip"};
  nothing.settle();
  EXPECT_THAT(render_junit({nothing}), HasSubstr(R"(tests="1" failures="0" errors="1")"));
}

TEST(Reports, SarifPointsAtTheLineAndSaysWhetherAllWasChecked) {
  TargetReport report = failing_report("k.hip");
  report.failures[0].finding.locations = {{"my dir/k.hip", 7}};
  const auto run = nlohmann::json::parse(render_sarif({report})).at("runs").at(0);
  const auto& result = run.at("results").at(0);
  EXPECT_EQ(result.at("ruleId"), "mismatch");
  EXPECT_EQ(result.at("level"), "error");
  const auto& place = result.at("locations").at(0).at("physicalLocation");
  EXPECT_EQ(place.at("artifactLocation").at("uri"), "my%20dir/k.hip");
  EXPECT_EQ(place.at("region").at("startLine"), 7);
  TargetReport nothing{.name = "k.hip"};
  nothing.settle();
  EXPECT_THAT(render_sarif({nothing}), HasSubstr(R"("executionSuccessful": false)"));
}

TEST(Reports, NamesStayText) {
  const std::vector reports{failing_report("<img src=x>\"&\033[2J\xFF.hip")};
  for (const std::string& markup : {render_junit(reports), render_page(reports)})
    EXPECT_THAT(markup, Not(HasSubstr("<img")));
  for (const std::string& text : {render_junit(reports), render_text(reports[0])})
    EXPECT_THAT(text, Not(HasSubstr("\033")));
  EXPECT_THAT(render_junit(reports), Not(HasSubstr("\xFF")));
  EXPECT_TRUE(nlohmann::json::accept(render_json(reports)));
}

TEST(Reports, ASubmissionsTwoVerdictsNeedTheirOwnEvidence) {
  const Entry entry = gemm_entry("amd-mxfp4-mm");
  TargetReport report{.name = "submission.py", .policy = leaderboard::policy(), .entries = {entry}, .cases = 10};
  const auto accepted = [&] { return report.policy_verdicts().at(0).answer; };
  const auto right = [&] { return report.policy_verdicts().at(1).answer; };
  for (const Sizes shape : leaderboard::kGemmShapes) {
    EXPECT_EQ(accepted(), std::nullopt);
    report.shapes.push_back({.entry = entry, .shape = shape, .is_close = true});
  }
  EXPECT_EQ(accepted(), true);
  EXPECT_EQ(right(), std::nullopt);
  report.shapes_were_generated = true;
  EXPECT_EQ(right(), true);
  report.failures.push_back({.finding = {FindingKind::mismatch}, .seen_on = {{64, 64, 320}}});
  EXPECT_EQ(right(), false);
  report.needs_new_addresses = true;
  EXPECT_EQ(accepted(), std::nullopt);
  report.shapes.back().is_close = false;
  EXPECT_EQ(accepted(), false);
}

}  // namespace
}  // namespace mxv::report
