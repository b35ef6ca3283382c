#include "hip/runtime/reporter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "findings/json.hpp"
#include "findings/print.hpp"
#include "support/shell.hpp"

namespace mxv::hip {
namespace {

constexpr const char* kFolderVariable = "MXVERIFY_REPORT_DIR";

}  // namespace

void Reporter::publish(const Activity& report) {
  if (findings_ == report.findings.size() && launches_ == report.launches.size()) return;
  Activity news{.over_budget = report.over_budget};
  news.findings.assign(report.findings.begin() + static_cast<ptrdiff_t>(findings_), report.findings.end());
  news.launches.assign(report.launches.begin() + static_cast<ptrdiff_t>(launches_), report.launches.end());
  findings_ = report.findings.size();
  launches_ = report.launches.size();
  for (const Finding& finding : news.findings) {
    last_to_find_ = getpid();
    std::fputs(("mxverify (emulated): " + describe(finding)).c_str(), stderr);
  }
  if (const auto folder = environment_value(kFolderVariable))
    std::ofstream(fmt::format("{}/{}.jsonl", *folder, getpid()), std::ios::app) << dumped(news) + "\n";
}

int Reporter::exit_status(const Activity& report) const {
  if (last_to_find_ != getpid() || environment_value(kFolderVariable)) return 0;
  const auto is_fault = [](const Finding& each) { return each.is_error() && each.kind != FindingKind::unsupported; };
  if (std::ranges::any_of(report.findings, is_fault)) return 1;
  return report.find(FindingKind::unsupported) != nullptr || report.over_budget ? 3 : 0;
}

}  // namespace mxv::hip
