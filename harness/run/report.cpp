#include "run/report.hpp"

#include <algorithm>
#include <array>

namespace mxv::run {

std::string_view name_of(Outcome outcome) {
  return std::array{"passed", "failed", "skipped", "over-budget", "unfinished"}[static_cast<std::size_t>(outcome)];
}

std::size_t Report::count(Outcome outcome) const { return std::ranges::count(tests, outcome, &Test::outcome); }

Verdict Report::verdict() const {
  if (std::ranges::any_of(findings, &Finding::is_error, &Occurrence::finding)) return Verdict::fail;
  if (!unchecked_reasons.empty()) return Verdict::unchecked;
  return status && status->succeeded() && fixed.empty() ? Verdict::pass : Verdict::fail;
}

}  // namespace mxv::run
