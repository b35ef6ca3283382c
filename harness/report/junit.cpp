#include <fmt/core.h>

#include <algorithm>

#include "diagnose/wording.hpp"
#include "findings/print.hpp"
#include "report/formats.hpp"
#include "report/phrases.hpp"
#include "support/terminal.hpp"

namespace mxv::report {
namespace {

std::string escaped(const std::string& text) {
  std::string result;
  for (const char c : printable(valid_utf8(text))) {
    const bool is_markup = c == '<' || c == '>' || c == '&' || c == '"' || c == '\'';
    result += is_markup ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return result;
}

struct TestCase {
  std::string name;
  /// "failure", "error" or "skipped". Empty for a pass.
  std::string element;
  std::string message;
  std::string details;
};

std::string details_of(const Failure& failure) {
  std::string text =
      fmt::format("{}\n{}\n{}", heading_of(failure), failure.finding.message, source_excerpts(failure.finding));
  if (failure.diagnosis) text += diagnose::explain(*failure.diagnosis);
  return failure.replay.empty() ? text : text + "Replay: " + replay_command(failure) + '\n';
}

void add_failure(TestCase& test, const std::string& message, const std::string& details) {
  if (test.element != "failure") test = {test.name, "failure", message};
  test.details += details;
}

TestCase test_of(const ShapeResult& result, const TargetReport& report) {
  TestCase test{fmt::format("{} {}", result.entry->symbol, to_string(result.shape))};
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
TestCase overall_test_of(const TargetReport& report) {
  TestCase test{"target"};
  if (!report.unchecked_reasons.empty())
    test = {test.name, "error", "could not check: " + diagnose::joined(report.unchecked_reasons, "; ")};
  for (const Failure& failure : report.failures) {
    if (failure.finding.is_error() && failure.seen_on.empty())
      add_failure(test, std::string(name_of(failure.finding.kind)), details_of(failure));
  }
  for (const std::string& entry : report.fixed) add_failure(test, "a known failure now passes", entry + '\n');
  return test;
}

struct Counts {
  std::size_t tests = 0;
  std::size_t failures = 0;
  std::size_t errors = 0;
  std::size_t skipped = 0;

  void add(const TestCase& test) {
    ++tests;
    failures += test.element == "failure";
    errors += test.element == "error";
    skipped += test.element == "skipped";
  }

  std::string attributes() const {
    return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}")", tests, failures, errors, skipped);
  }
};

std::string render_suite(const TargetReport& report, Counts& total) {
  std::vector<TestCase> tests{overall_test_of(report)};
  for (const ShapeResult& result : report.shapes) tests.push_back(test_of(result, report));
  const std::string name = escaped(report.name);
  Counts counts;
  std::string body;
  for (const TestCase& test : tests) {
    counts.add(test);
    total.add(test);
    body += fmt::format(R"(    <testcase classname="{}" name="{}">)", name, escaped(test.name));
    if (!test.element.empty()) {
      body +=
          fmt::format(R"(<{0} message="{1}">{2}</{0}>)", test.element, escaped(test.message), escaped(test.details));
    }
    body += "</testcase>\n";
  }
  std::string remarks = extent_of(report) + '\n';
  for (const std::string& remark : remarks_of(report)) remarks += remark + '\n';
  for (const Failure& failure : report.failures) {
    if (!failure.finding.is_error()) remarks += details_of(failure);
  }
  return fmt::format(
      "  <testsuite name=\"{}\" {} time=\"{:.3f}\">\n{}    <system-out>{}</system-out>\n  </testsuite>\n", name,
      counts.attributes(), report.seconds, body, escaped(remarks));
}

}  // namespace

std::string render_junit(const std::vector<TargetReport>& reports) {
  Counts total;
  std::string suites;
  for (const TargetReport& report : reports) suites += render_suite(report, total);
  return fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"mxverify\" {}>\n{}</testsuites>\n",
                     total.attributes(), suites);
}

}  // namespace mxv::report
