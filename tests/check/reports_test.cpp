#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "check/output/formats.hpp"
#include "check/output/text.hpp"
#include "check/shape_space.hpp"
#include "sample_report.hpp"

namespace mxv::check {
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
  TargetReport report{.is_submission = true, .cases = 10};
  for (const Shape shape : fixtures::kLeaderboardShapes) {
    EXPECT_EQ(report.passes_leaderboard(), std::nullopt);
    report.shapes.push_back({.shape = shape, .leaderboard_accepts = true});
  }
  EXPECT_EQ(report.passes_leaderboard(), true);
  EXPECT_EQ(report.is_right_on_task(), std::nullopt);
  report.shapes_were_generated = true;
  EXPECT_EQ(report.is_right_on_task(), true);
  report.faults.push_back({.finding = {FindingKind::mismatch}, .seen_on = {{64, 64, 320}}});
  EXPECT_EQ(report.is_right_on_task(), false);
  report.needs_new_addresses = true;
  EXPECT_EQ(report.passes_leaderboard(), std::nullopt);
  report.shapes.back().leaderboard_accepts = false;
  EXPECT_EQ(report.passes_leaderboard(), false);
}

}  // namespace
}  // namespace mxv::check
