#include "report/phrases.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnose/wording.hpp"
#include "support/shell.hpp"
#include "support/terminal.hpp"

namespace mxv::report {
namespace {

namespace fs = std::filesystem;
using diagnose::counted;

/// The word that runs this program from the user's shell.
std::string program_name() {
  std::error_code error;
  const fs::path self = fs::read_symlink("/proc/self/exe", error);
  const auto on_path = find_program("mxverify");
  if (self.filename() != "mxverify" || (on_path && fs::equivalent(*on_path, self, error))) return "mxverify";
  const std::string near = fs::proximate(self, error);
  return near.starts_with("..") || near.find('/') == std::string::npos ? self.string() : near;
}

std::string where_it_ran(const TargetReport& report) {
  if (report.device != DeviceKind::emulator) return "on " + report.device_name;
  if (report.kernels.empty()) return "with no kernel run";
  return report.sanitized ? "emulated, with the sanitizers on" : "emulated, with the sanitizers off";
}

}  // namespace

std::string heading_of(const Failure& failure) {
  std::string heading = fmt::format("{}: {}", failure.is_known ? "known failure" : name_of(failure.finding.severity),
                                    std::string(name_of(failure.finding.kind)));
  if (!failure.reproduction) return heading;
  const Case& test = failure.reproduction->test;
  return fmt::format("{} in {} at {}, {} values", heading, test.entry->symbol, to_string(test.called_shape()),
                     test.values);
}

std::string where_seen(const Failure& failure) {
  constexpr std::size_t kMostListed = 6;
  if (failure.seen_on.empty() || failure.seen_on == std::vector{failure.reproduction->test.called_shape()}) return {};
  std::vector<std::string> shapes;
  for (const Sizes& shape : failure.seen_on) {
    if (shapes.size() < kMostListed) shapes.push_back(to_string(shape));
  }
  if (failure.seen_on.size() > kMostListed)
    shapes.push_back(counted(failure.seen_on.size() - kMostListed, "other shape"));
  return "Seen at " + diagnose::listed(shapes) + ".";
}

std::string replay_command(const Failure& failure) {
  if (failure.replay.empty()) return {};
  const std::string path = failure.replay;
  return fmt::format("{} replay {}", shell_quote(program_name()),
                     shell_quote(path.starts_with('-') ? "./" + path : path));
}

std::string extent_of(const TargetReport& report) {
  if (report.cases == 0) return report.declined > 0 ? counted(report.declined, "shape") + " declined" : "no case ran";
  std::string text = fmt::format("{} {}", counted(report.cases, "case"), where_it_ran(report));
  if (report.declined > 0) text += fmt::format("; {} declined", counted(report.declined, "shape"));
  if (!report.ran_whole_suite) text += "; only part of the suite";
  if (report.judged == 0) return text;
  return fmt::format("{}; {} of {} judged to the bit (d = 0)", text, diagnose::percent(report.exact_share()),
                     counted(report.judged, "output"));
}

std::vector<std::string> remarks_of(const TargetReport& report) {
  std::vector<std::string> remarks;
  remarks.reserve(report.notes.size() + report.unchecked_reasons.size() + report.fixed.size());
  // Small shapes fit many readings, so each is named only if no earlier one covers its shape.
  std::vector<const ShapeResult*> by_doubt;
  for (const ShapeResult& result : report.shapes) {
    if (!result.readings.empty()) by_doubt.push_back(&result);
  }
  std::ranges::sort(by_doubt, {}, [](const ShapeResult* each) { return std::pair(each->readings.size(), each); });
  std::vector<std::string> readings;
  for (const ShapeResult* result : by_doubt) {
    if (std::ranges::find_first_of(result->readings, readings) != result->readings.end()) continue;
    remarks.push_back(fmt::format("Reading: {} {}.", readings.empty() ? "it" : "on " + to_string(result->shape) + " it",
                                  result->readings.front()));
    readings.push_back(result->readings.front());
  }
  for (const std::string& note : report.notes) remarks.push_back("Note: " + note);
  for (const std::string& gap : report.unchecked_reasons) remarks.push_back("Could not check: " + gap);
  for (const std::string& entry : report.fixed) {
    remarks.push_back("A known failure now passes, so take it off the list: " + entry);
  }
  for (const PolicyVerdict& verdict : report.policy_verdicts()) {
    if (!verdict.sentence.empty()) remarks.push_back(verdict.sentence);
  }
  return remarks;
}

}  // namespace mxv::report
