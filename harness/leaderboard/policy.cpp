#include <fmt/core.h>

#include "check/report.hpp"
#include "leaderboard/task.hpp"

namespace mxv::leaderboard {
namespace {

using namespace check;

/// Only a function with the task's own inputs could be entered.
bool could_be_entered(const Entry& entry) {
  return entry->terms.plan || (entry->symbol == "mxv_gemm" && entry.operation().contract.has_default_formats());
}

std::optional<bool> would_accept(const TargetReport& report) {
  if (report.cases == 0 && report.verdict == Verdict::fail) return false;
  std::size_t accepted = 0;
  std::size_t needed = SIZE_MAX;
  for (const ShapeResult& result : report.shapes) {
    const std::vector<Sizes>& listed = result.entry->terms.listed;
    if (!could_be_entered(result.entry) || std::ranges::count(listed, result.shape) == 0 || !result.is_close) continue;
    if (!*result.is_close) return false;
    ++accepted;
    needed = listed.size();
  }
  // Stale state shows there only if the allocator happens to reuse an address.
  return accepted == needed && !report.needs_new_addresses ? std::optional(true) : std::nullopt;
}

std::optional<bool> is_right_on_task(const TargetReport& report, const Terms& terms) {
  const bool fails = std::ranges::any_of(report.failures, [&](const Failure& failure) {
    return (failure.finding.is_error() || failure.is_known) &&
           (failure.seen_on.empty() || std::ranges::any_of(failure.seen_on, terms.allows));
  });
  if (fails) return false;
  return report.shapes_were_generated && report.ran_whole_suite && report.unchecked_reasons.empty()
             ? std::optional(true)
             : std::nullopt;
}

const char* word_for(std::optional<bool> answer, const char* unknown) {
  return !answer ? unknown : *answer ? "yes" : "no";
}

class Leaderboard : public Policy {
  Terms terms_for(const operations::Operation& operation, std::string_view task_name) const override {
    const Task* task = task_of(operation);
    if (task == nullptr) return {};
    if (task_name == task->name) return task->terms;
    return {.listed = task->terms.listed,
            .tolerance_name = operation.contract.has_default_formats() ? task->terms.tolerance_name : "",
            .tolerance = task->terms.tolerance};
  }

  std::vector<PolicyVerdict> verdicts(const TargetReport& report) const override {
    // An entry that did not load has not said which task it is for.
    const bool is_entry = report.name.ends_with(".py");
    const Task task = report.entries.empty() || task_of(report.entries.front().operation()) == nullptr
                          ? gemm_task()
                          : *task_of(report.entries.front().operation());
    PolicyVerdict accepts{"leaderboard_accepts", would_accept(report)};
    PolicyVerdict right{"right_on_task", is_entry ? is_right_on_task(report, task.terms) : std::nullopt};
    if (is_entry || (accepts.answer && report.cases > 0)) {
      accepts.sentence = fmt::format(
          "Would the leaderboard accept it ({})? {}", task.test,
          word_for(accepts.answer, report.needs_new_addresses ? "unsure, since it keeps stale state" : "not checked"));
    }
    if (is_entry) {
      right.sentence =
          fmt::format("Is it right on all that the task allows, as far as tried? {}",
                      word_for(right.answer,
                               report.shapes_were_generated ? "not checked" : "not checked; --suite quick does that"));
    }
    return {accepts, right};
  }
};

}  // namespace

const Task* task_of(const operations::Operation& operation) {
  static const std::vector<Task> tasks{gemm_task(), moe_task()};
  const auto found = std::ranges::find_if(
      tasks, [&](const Task& task) { return std::ranges::count(task.operations, operation.name) != 0; });
  return found != tasks.end() ? &*found : nullptr;
}

std::shared_ptr<const Policy> policy() { return std::make_shared<Leaderboard>(); }

}  // namespace mxv::leaderboard
