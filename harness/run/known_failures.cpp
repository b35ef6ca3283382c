#include "run/known_failures.hpp"

#include <algorithm>

namespace mxv::run {

bool names_program(const KnownFailure& line, const std::vector<std::string>& command) {
  const bool is_script = command.size() > 1 && command[0].starts_with("python") && command[1].ends_with(".py");
  return line.names(command[is_script ? 1 : 0]);
}

void excuse(const std::vector<KnownFailure>& lines, Report& report) {
  for (const KnownFailure& line : lines) {
    const bool is_for_program = names_program(line, report.command);
    bool has_matched = false;
    for (Occurrence& each : report.findings) {
      const bool is_named = is_for_program || (!each.test.empty() && line.names(each.test));
      const bool is_error = each.is_known || each.finding.is_error();
      if (!is_named || !is_error || !line.covers(each.finding.kind)) continue;
      each.finding.severity = Severity::warning;
      each.is_known = has_matched = true;
    }
    // A pattern may be meant for tests that this run left out, so only an exact name can be out of date.
    const bool has_run = std::ranges::any_of(
        report.tests, [&](const Test& test) { return test.name == line.target && test.outcome == Outcome::passed; });
    const bool is_whole_program = is_for_program && report.tests.empty() && report.unchecked_reasons.empty();
    if (!has_matched && (has_run || is_whole_program)) report.fixed.push_back(line.text);
  }
}

}  // namespace mxv::run
