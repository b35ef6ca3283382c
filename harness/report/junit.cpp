#include <fmt/core.h>

#include <algorithm>

#include "diagnose/wording.hpp"
#include "findings/print.hpp"
#include "report/formats.hpp"
#include "report/junit_xml.hpp"
#include "report/phrases.hpp"

namespace mxv::report {
namespace {

std::string details_of(const Failure& failure) {
  std::string text =
      fmt::format("{}\n{}\n{}", heading_of(failure), failure.finding.message, source_excerpts(failure.finding));
  if (failure.diagnosis) text += diagnose::explain(*failure.diagnosis);
  return failure.replay.empty() ? text : text + "Replay: " + replay_command(failure) + '\n';
}

void add_failure(JunitCase& test, const std::string& message, const std::string& details) {
  if (test.element != "failure") test = {test.name, "failure", message};
  test.details += details;
}

JunitCase test_of(const ShapeResult& result, const TargetReport& report) {
  JunitCase test{fmt::format("{} {}", result.entry->symbol, to_string(result.shape))};
  if (result.status == Outcome::Status::declined) return {test.name, "skipped", "declined"};
  if (result.status == Outcome::Status::unchecked) return {test.name, "error", "could not check"};
  // Until an error shows otherwise, every failure here is a known one.
  if (result.status == Outcome::Status::failed) test = {test.name, "skipped", "known failure"};
  for (const Failure& failure : report.failures) {
    if (failure.finding.is_error() && std::ranges::count(failure.seen_on, result.shape) > 0) {
      add_failure(test, std::string(name_of(failure.finding.kind)), details_of(failure));
    }
  }
  return test;
}

/// What belongs to no one shape.
JunitCase overall_test_of(const TargetReport& report) {
  JunitCase test{"target"};
  if (!report.unchecked_reasons.empty())
    test = {test.name, "error", "could not check: " + diagnose::joined(report.unchecked_reasons, "; ")};
  for (const Failure& failure : report.failures) {
    if (failure.finding.is_error() && failure.seen_on.empty())
      add_failure(test, std::string(name_of(failure.finding.kind)), details_of(failure));
  }
  for (const std::string& entry : report.fixed) add_failure(test, "a known failure now passes", entry + '\n');
  return test;
}

JunitSuite suite_of(const TargetReport& report) {
  JunitSuite suite{report.name, {overall_test_of(report)}, report.seconds, extent_of(report) + '\n'};
  for (const ShapeResult& result : report.shapes) suite.cases.push_back(test_of(result, report));
  for (const std::string& remark : remarks_of(report)) suite.output += remark + '\n';
  for (const Failure& failure : report.failures) {
    if (!failure.finding.is_error()) suite.output += details_of(failure);
  }
  return suite;
}

}  // namespace

std::string render_junit(const std::vector<TargetReport>& reports) {
  std::vector<JunitSuite> suites(reports.size());
  std::ranges::transform(reports, suites.begin(), suite_of);
  return junit_xml(suites);
}

}  // namespace mxv::report
