#include "run/render.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "diagnose/page.hpp"
#include "diagnose/wording.hpp"
#include "findings/json.hpp"
#include "findings/print.hpp"
#include "report/formats.hpp"
#include "report/junit_xml.hpp"
#include "support/shell.hpp"

namespace mxv::run {
namespace {

using diagnose::counted;
using nlohmann::json;
using report::JunitCase;

constexpr std::size_t kMostShown = 20;
/// A shell reports death by a signal as this plus its number.
constexpr int kSignalStatus = 128;

/// One fault, with all the tests in which it was seen.
struct Fault {
  const Occurrence* first;
  std::vector<std::string> tests;
};

/// Errors come first. What could not be checked is left to the remarks.
std::vector<Fault> faults_of(const Report& report) {
  std::vector<Fault> faults;
  std::map<std::tuple<FindingKind, Severity, std::string>, std::size_t> indices;
  for (const Severity severity : {Severity::error, Severity::warning}) {
    for (const Occurrence& each : report.findings) {
      const Finding& finding = each.finding;
      if (finding.severity != severity || finding.is_gap()) continue;
      const auto [entry, is_new] = indices.try_emplace({finding.kind, severity, finding.site}, faults.size());
      if (is_new) faults.push_back({&each});
      if (!each.test.empty()) faults[entry->second].tests.push_back(each.test);
    }
  }
  return faults;
}

std::string heading_of(const Fault& fault) {
  const Finding& finding = fault.first->finding;
  std::string text =
      fmt::format("{}: {}", fault.first->is_known ? "known failure" : name_of(finding.severity), name_of(finding.kind));
  if (!finding.locations.empty()) text += " at " + finding.locations.front().brief();
  if (!fault.tests.empty()) text += " in " + fault.tests.front();
  return fault.tests.size() > 1 ? text + " and " + counted(fault.tests.size() - 1, "other test") : text;
}

std::string command_of(const Report& report) {
  std::vector<std::string> words(report.command.size());
  std::ranges::transform(report.command, words.begin(), shell_quote);
  return diagnose::joined(words, " ");
}

std::string_view word_for(Verdict verdict) {
  return verdict == Verdict::pass ? "PASS" : verdict == Verdict::fail ? "FAIL" : "COULD NOT CHECK";
}

std::string extent_of(const Report& report) {
  const std::vector<Fault> faults = faults_of(report);
  const std::size_t errors =
      std::ranges::count_if(faults, [](const Fault& each) { return each.first->finding.is_error(); });
  std::string text = fmt::format("{} emulated {} of {}; {}, {}", with_commas(report.launches),
                                 report.launches == 1 ? "launch" : "launches", counted(report.kernels.size(), "kernel"),
                                 counted(errors, "error"), counted(faults.size() - errors, "warning"));
  if (const std::size_t skipped = report.count(Outcome::over_budget))
    text += fmt::format("; {} of {} skipped as over --test-budget", with_commas(skipped),
                        counted(report.tests.size(), "test"));
  return report.status && !report.status->succeeded() ? text + "; the program " + report.status->describe() : text;
}

std::vector<std::string> remarks_of(const Report& report) {
  std::vector<std::string> remarks;
  remarks.reserve(report.notes.size() + 1 + report.unchecked_reasons.size() + report.fixed.size());
  for (const std::string& note : report.notes) remarks.push_back("Note: " + note);
  if (!report.modelled.empty())
    remarks.push_back("Answered by the model, and so not checked: " + diagnose::listed(report.modelled));
  for (const std::string& reason : report.unchecked_reasons) remarks.push_back("Could not check: " + reason);
  for (const std::string& line : report.fixed) remarks.push_back("This known failure no longer fails: " + line);
  return remarks;
}

/// Lines after the first are indented.
std::string wrapped(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(printable(text));
  for (std::string line; std::getline(stream, line);) lines.push_back(wrap(line, "  "));
  return diagnose::joined(lines, "\n  ");
}

/// The tests, and last the program itself, which has what belongs to no test.
std::vector<JunitCase> test_cases_of(const Report& report) {
  std::map<std::string, std::vector<const Finding*>> by_test;
  for (const Occurrence& each : report.findings) by_test[each.test].push_back(&each.finding);
  const auto with_findings = [&](const std::string& test, JunitCase result) {
    bool has_error = false;
    for (const Finding* finding : by_test[test]) {
      if (!has_error && (finding->is_error() || finding->is_gap())) {
        result.element = finding->is_gap() ? "error" : "failure";
        result.message = name_of(finding->kind);
      }
      has_error |= finding->is_error();
      result.details += describe(*finding);
    }
    return result;
  };

  std::vector<JunitCase> cases;
  for (const Test& test : report.tests) {
    const bool was_skipped = test.outcome == Outcome::skipped || test.outcome == Outcome::over_budget;
    const char* element = test.outcome == Outcome::passed ? "" : was_skipped ? "skipped" : "failure";
    cases.push_back(with_findings(test.name, {test.name, element, std::string(name_of(test.outcome))}));
  }
  const Verdict verdict = report.verdict();
  const char* element = verdict == Verdict::pass ? "" : verdict == Verdict::fail ? "failure" : "error";
  cases.push_back(
      with_findings("", {"program", element, extent_of(report), diagnose::joined(remarks_of(report), "\n") + "\n"}));
  return cases;
}

}  // namespace

std::string render_text(const Report& report, const Palette& palette) {
  std::string text = "\n";
  const std::vector<Fault> faults = faults_of(report);
  for (const Fault& fault : std::span(faults).first(std::min(faults.size(), kMostShown))) {
    const Finding& finding = fault.first->finding;
    text += fmt::format("{}\n  {}\n",
                        palette.paint(finding.is_error() ? Style::red : Style::yellow, printable(heading_of(fault))),
                        wrapped(finding.message));
  }
  if (faults.size() > kMostShown)
    text += fmt::format("... and {} more, which --json lists\n", faults.size() - kMostShown);
  for (const std::string& remark : remarks_of(report)) text += wrapped(remark) + '\n';
  const Verdict verdict = report.verdict();
  const Style style = verdict == Verdict::pass ? Style::green : verdict == Verdict::fail ? Style::red : Style::yellow;
  return text + fmt::format("mxverify: {}: {}\n", palette.paint(style, word_for(verdict)), extent_of(report));
}

std::string render_json(const Report& report) {
  json findings = json::array();
  for (const Occurrence& each : report.findings) {
    json& finding = findings.emplace_back(each.finding);
    finding.erase("site");
    finding.update({{"test", each.test.empty() ? json() : json(each.test)}, {"known", each.is_known}});
  }
  json tests = json::array();
  for (const Test& test : report.tests) tests.push_back({{"name", test.name}, {"outcome", name_of(test.outcome)}});
  json exit_status;
  if (report.status)
    exit_status = report.status->signal != 0 ? kSignalStatus + report.status->signal : report.status->code;
  const json whole{{"version", 1},
                   {"verdict", name_of(report.verdict())},
                   {"command", report.command},
                   {"exit_status", exit_status},
                   {"launches", report.launches},
                   {"kernels", report.kernels},
                   {"findings", findings},
                   {"tests", tests},
                   {"over_budget", report.count(Outcome::over_budget)},
                   {"unchecked_reasons", report.unchecked_reasons},
                   {"fixed", report.fixed},
                   {"modelled", report.modelled},
                   {"notes", report.notes}};
  return dumped(whole, 2) + '\n';
}

std::string render_junit(const Report& report) {
  return mxv::report::junit_xml({{.name = "mxverify run " + command_of(report), .cases = test_cases_of(report)}});
}

std::string render_sarif(const Report& report) {
  std::vector<std::pair<Finding, std::string>> findings;
  for (const Fault& fault : faults_of(report))
    findings.emplace_back(fault.first->finding, report.command[0]).first.message.insert(0, heading_of(fault) + '\n');
  for (const std::string& reason : report.unchecked_reasons)
    findings.emplace_back(Finding{FindingKind::unsupported, Severity::warning, "Could not check: " + reason},
                          report.command[0]);
  return mxv::report::sarif_of(findings, report.unchecked_reasons.empty());
}

std::string render_html(const Report& report) {
  using diagnose::Tone;
  const Verdict verdict = report.verdict();
  const Tone tone = verdict == Verdict::pass ? Tone::good : verdict == Verdict::fail ? Tone::bad : Tone::warning;
  diagnose::Page page{"mxverify run " + command_of(report), tone, std::string(word_for(verdict)), extent_of(report)};
  for (const Fault& fault : faults_of(report)) {
    const Finding& finding = fault.first->finding;
    page.sections.push_back({finding.is_error() ? Tone::bad : Tone::warning, heading_of(fault),
                             finding.message + '\n' + source_excerpts(finding)});
  }
  if (const std::vector<std::string> remarks = remarks_of(report); !remarks.empty())
    page.sections.push_back({Tone::warning, "Remarks", diagnose::joined(remarks, "\n")});
  return diagnose::render_html(page);
}

}  // namespace mxv::run
