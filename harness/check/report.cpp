#include "check/report.hpp"

#include <algorithm>

#include "check/shape_space.hpp"
#include "support/add_once.hpp"
#include "support/error.hpp"

namespace mxv::check {

std::string_view name_of(Outcome::Status status) {
  constexpr std::string_view kNames[] = {"pass", "fail", "declined", "unchecked"};
  return kNames[static_cast<int>(status)];
}

void TargetReport::add_finding(const Finding& finding) {
  const bool is_there = std::ranges::any_of(failures, [&](const Failure& failure) {
    return failure.finding.kind == finding.kind && failure.finding.message == finding.message;
  });
  if (!is_there) failures.push_back({finding});
}

void TargetReport::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError&) {
    throw;
  } catch (const std::bad_alloc&) {
    unchecked_reasons.emplace_back("the checker ran out of memory");
  } catch (const std::exception& error) {
    add_once(unchecked_reasons, std::string(error.what()));
  }
}

void TargetReport::settle() {
  std::ranges::stable_partition(failures, [](const Failure& failure) { return failure.finding.is_error(); });
  if (!fixed.empty() || (!failures.empty() && failures.front().finding.is_error())) {
    verdict = Verdict::fail;
    return;
  }
  if (cases == 0 && unchecked_reasons.empty()) unchecked_reasons.emplace_back("no case ran");
  verdict = unchecked_reasons.empty() ? Verdict::pass : Verdict::unchecked;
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
