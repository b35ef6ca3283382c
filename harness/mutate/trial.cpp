#include "mutate/trial.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <random>

#include "leaderboard/task.hpp"
#include "support/threads.hpp"

namespace mxv::mutate {

Trial trial_of(const check::TargetReport& report) {
  const auto error =
      std::ranges::find_if(report.failures, [](const auto& failure) { return failure.finding.is_error(); });
  if (error != report.failures.end()) return {report.verdict, std::string(name_of(error->finding.kind))};
  if (report.verdict == Verdict::pass) {
    return {report.verdict, report.failures.empty() ? "" : std::string(name_of(report.failures.front().finding.kind))};
  }
  std::string reason = report.unchecked_reasons.empty() ? "no case ran" : report.unchecked_reasons.front();
  if (!report.failures.empty()) reason += ": " + report.failures.front().finding.message;
  return {report.verdict, reason};
}

Trial run_trial(const check::Target& target, check::CheckOptions options) {
  options.stop_at_first_error = true;
  options.run.threads = 1;
  return trial_of(check_target(target, options));
}

bool leaderboard_catches(const check::Target& target, check::RunOptions options) {
  options.sanitize = false;
  options.threads = 1;
  options.step_limit.reset();
  check::Session session(target, options);
  const check::Entry entry = session.entries().at(0);
  const leaderboard::Task* task = leaderboard::task_of(entry.operation());
  if (task == nullptr) return false;
  return std::ranges::any_of(std::span(task->terms.listed).first(task->tested), [&](const check::Sizes& shape) {
    const check::Outcome outcome = session.check(check::Case{entry, sizes_for(entry.operation(), shape)}.plain());
    return outcome.status == check::Outcome::Status::failed && outcome.is_close != true;
  });
}

void for_each_in_parallel(std::size_t count, unsigned threads, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  run_on_threads(thread_count(threads), [&](unsigned /*thread*/) {
    try {
      for (std::size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      throw;
    }
  });
}

std::vector<std::size_t> sample_of(std::size_t count, std::size_t wanted, std::uint64_t seed) {
  std::vector<std::size_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  // The standard fixes this engine's output, but not what std::sample makes of it.
  std::mt19937_64 random(seed);
  wanted = std::min(wanted, count);
  for (std::size_t place = 0; place < wanted; ++place)
    std::swap(indices[place], indices[place + random() % (count - place)]);
  indices.resize(wanted);
  std::ranges::sort(indices);
  return indices;
}

}  // namespace mxv::mutate
