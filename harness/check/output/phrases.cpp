#include "check/output/phrases.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnose/wording.hpp"
#include "support/shell.hpp"
#include "support/terminal.hpp"

namespace mxv::check {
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

const char* answer(std::optional<bool> verdict, const char* unknown) {
  return !verdict ? unknown : *verdict ? "yes" : "no";
}

}  // namespace

std::string heading_of(const Fault& fault) {
  std::string heading = fmt::format("{}: {}", fault.is_known ? "known failure" : name_of(fault.finding.severity),
                                    std::string(name_of(fault.finding.kind)));
  if (!fault.reproduction) return heading;
  const Case& test = fault.reproduction->test;
  return fmt::format("{} in {} at {}, {} values", heading, symbol_of(test.entry), describe(test.called_shape()),
                     name_of(test.values));
}

std::string where_seen(const Fault& fault) {
  constexpr std::size_t kMostListed = 6;
  if (fault.seen_on.empty() || fault.seen_on == std::vector{fault.reproduction->test.called_shape()}) return {};
  std::vector<std::string> shapes;
  for (const Shape shape : fault.seen_on) {
    if (shapes.size() < kMostListed) shapes.push_back(describe(shape));
  }
  if (fault.seen_on.size() > kMostListed) shapes.push_back(counted(fault.seen_on.size() - kMostListed, "other shape"));
  return "Seen at " + diagnose::listed(shapes) + ".";
}

std::string replay_command(const Fault& fault) {
  if (fault.replay.empty()) return {};
  const std::string path = fault.replay;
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
  remarks.reserve(report.notes.size() + report.gaps.size() + report.fixed.size());
  for (const std::string& note : report.notes) remarks.push_back("Note: " + note);
  for (const std::string& gap : report.gaps) remarks.push_back("Could not check: " + gap);
  for (const std::string& entry : report.fixed) {
    remarks.push_back("A known failure now passes, so take it off the list: " + entry);
  }
  const std::optional<bool> leaderboard = report.passes_leaderboard();
  if (report.is_submission || leaderboard) {
    remarks.push_back(fmt::format(
        "Would the leaderboard accept it (ten shapes, rtol = atol = 0.01)? {}",
        answer(leaderboard, report.needs_new_addresses ? "unsure, since it keeps stale state" : "not checked")));
  }
  if (report.is_submission) {
    remarks.push_back(
        fmt::format("Is it right on all that the task allows, as far as tried? {}",
                    answer(report.is_right_on_task(),
                           report.shapes_were_generated ? "not checked" : "not checked; --suite quick does that")));
  }
  return remarks;
}

}  // namespace mxv::check
