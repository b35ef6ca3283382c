#include "check/report.hpp"

#include <algorithm>

#include "check/shape_space.hpp"
#include "support/add_once.hpp"
#include "support/error.hpp"

namespace mxv::check {

std::string_view name_of(Verdict verdict) {
  return verdict == Verdict::pass ? "pass" : verdict == Verdict::fail ? "fail" : "unchecked";
}

std::string_view name_of(Outcome::Status status) {
  constexpr std::string_view kNames[] = {"pass", "fail", "declined", "unchecked"};
  return kNames[static_cast<int>(status)];
}

void TargetReport::add_finding(const Finding& finding) {
  const bool is_there = std::ranges::any_of(faults, [&](const Fault& fault) {
    return fault.finding.kind == finding.kind && fault.finding.message == finding.message;
  });
  if (!is_there) faults.push_back({finding});
}

void TargetReport::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError&) {
    throw;
  } catch (const std::bad_alloc&) {
    gaps.emplace_back("the checker ran out of memory");
  } catch (const std::exception& error) {
    add_once(gaps, std::string(error.what()));
  }
}

void TargetReport::settle() {
  std::ranges::stable_partition(faults, [](const Fault& fault) { return fault.finding.is_error(); });
  if (!fixed.empty() || (!faults.empty() && faults.front().finding.is_error())) {
    verdict = Verdict::fail;
    return;
  }
  if (cases == 0 && gaps.empty()) gaps.emplace_back("no case ran");
  verdict = gaps.empty() ? Verdict::pass : Verdict::unchecked;
}

std::optional<bool> TargetReport::passes_leaderboard() const {
  std::size_t accepted = 0;
  for (const ShapeResult& result : shapes) {
    const bool counts = result.entry == Entry::gemm && is_leaderboard_shape(result.shape);
    if (!counts || !result.leaderboard_accepts) continue;
    if (!*result.leaderboard_accepts) return false;
    ++accepted;
  }
  if (accepted == fixtures::kLeaderboardShapes.size() && !needs_new_addresses) return true;
  if (cases == 0 && verdict == Verdict::fail) return false;
  return std::nullopt;
}

std::optional<bool> TargetReport::is_right_on_task() const {
  const bool fails_on_task = std::ranges::any_of(faults, [](const Fault& fault) {
    return (fault.finding.is_error() || fault.is_known) &&
           (fault.seen_on.empty() || std::ranges::any_of(fault.seen_on, task_allows));
  });
  if (fails_on_task) return false;
  if (shapes_were_generated && ran_whole_suite && gaps.empty()) return true;
  return std::nullopt;
}

std::string_view TargetReport::what_ran(const ShapeResult& result) const {
  if (result.status == Outcome::Status::declined) return "nothing";
  if (device != DeviceKind::emulator) return "hardware";
  if (result.launches.empty()) return result.modelled.empty() ? "nothing" : "modelled";
  return result.modelled.empty() ? "emulated" : "emulated and modelled";
}

Verdict verdict_of(const std::vector<TargetReport>& reports) {
  if (reports.empty()) return Verdict::unchecked;
  return std::ranges::max_element(reports, {}, &TargetReport::verdict)->verdict;
}

}  // namespace mxv::check
