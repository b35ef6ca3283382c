#include "mutate/trial.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <random>

#include "fixtures/leaderboard.hpp"
#include "support/threads.hpp"

namespace mxv::mutate {

Trial trial_of(const check::TargetReport& report) {
  const auto error = std::ranges::find_if(report.faults, [](const auto& fault) { return fault.finding.is_error(); });
  if (error != report.faults.end()) return {report.verdict, std::string(name_of(error->finding.kind))};
  if (report.verdict == check::Verdict::pass) {
    return {report.verdict, report.faults.empty() ? "" : std::string(name_of(report.faults.front().finding.kind))};
  }
  std::string reason = report.gaps.empty() ? "no case ran" : report.gaps.front();
  if (!report.faults.empty()) reason += ": " + report.faults.front().finding.message;
  return {report.verdict, reason};
}

Trial run_trial(const check::Target& target, check::CheckOptions options) {
  options.stop_at_first_error = true;
  options.run.threads = 1;
  return trial_of(check_target(target, options));
}

bool leaderboard_catches(const check::Target& target, check::RunOptions options) {
  constexpr std::size_t kTestShapes = 4;  // The other six are only timed.
  options.sanitize = false;
  options.threads = 1;
  options.step_limit.reset();
  check::Session session(target, options);
  return std::ranges::any_of(std::span(fixtures::kLeaderboardShapes).first(kTestShapes), [&](check::Shape shape) {
    const check::Outcome outcome = session.check({check::Entry::gemm, shape});
    return outcome.status == check::Outcome::Status::failed && !outcome.leaderboard_accepts;
  });
}

void for_each_in_parallel(std::size_t count, unsigned threads, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  run_on_threads(threads != 0 ? threads : usable_cores(), [&](unsigned /*thread*/) {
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
