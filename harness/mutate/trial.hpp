// Puts one mutant, of the machine code or of the source, before the checker and before the leaderboard's own check.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "check/check.hpp"

namespace mxv::mutate {

struct Trial {
  Verdict verdict = Verdict::unchecked;
  /// For a failure, the kind of its first error; for a pass, of its first warning, if any; otherwise the reason.
  std::string detail;
};

/// Runs the suite on one thread, up to the first error.
Trial run_trial(const check::Target& target, check::CheckOptions options);

Trial trial_of(const check::TargetReport& report);

/// Whether the leaderboard's test would reject it: four shapes, Gaussian values, outputs only, rtol = atol = 0.01.
bool leaderboard_catches(const check::Target& target, check::RunOptions options);

/// Calls `work` for each index below `count`, on `threads` threads, or on one for each core if that is 0.
void for_each_in_parallel(std::size_t count, unsigned threads, const std::function<void(std::size_t)>& work);

/// `wanted` distinct indices below `count`, ascending, or all of them. The same on every machine.
std::vector<std::size_t> sample_of(std::size_t count, std::size_t wanted, std::uint64_t seed);

}  // namespace mxv::mutate
