#include "check/shape_space.hpp"

#include <algorithm>

namespace mxv::check {
namespace {

/// Probes with a real worker, until the target has shown that it cannot be probed.
class WorkerProber {
 public:
  WorkerProber(const Session& original, Entry entry)
      : session_(original.target(), probing_options(original.options())), entry_(std::move(entry)) {}

  Probe operator()(const Sizes& shape) {
    if (patience_ <= 0) return {.accepted = true, .returned = false};
    Probe probe = session_.probe(entry_, shape);
    if (!probe.returned) patience_ -= probe.timed_out ? kMostFailures : 1;
    return probe;
  }

 private:
  static constexpr int kMostFailures = 24;

  static RunOptions probing_options(const RunOptions& original) {
    constexpr double kSeconds = 8;
    constexpr std::uint64_t kSteps = 3'000'000;
    return {.timeout_seconds = std::min(kSeconds, original.timeout_seconds.value_or(kSeconds)),
            .step_limit = std::min(kSteps, original.step_limit.value_or(kSteps)),
            .memory_limit = original.memory_limit};
  }

  Session session_;
  Entry entry_;
  int patience_ = kMostFailures;
};

}  // namespace

std::vector<std::size_t> sizes_below(const Axis& axis, std::size_t limit) {
  std::vector<std::size_t> sizes;
  const auto add = [&](std::size_t size) {
    if (size < limit && (sizes.empty() || size > sizes.back())) sizes.push_back(size);
  };
  if (axis.step == 1) {
    for (const std::size_t size : {1, 2, 3, 4, 5, 8, 9, 12, 16, 17, 20, 24}) add(size);
    for (std::size_t size = 32; size < limit; size *= 2) {
      for (const std::size_t near : {size, size + 1, size + size / 2}) add(near);
    }
  } else {
    for (std::size_t steps = 1; steps * axis.step < limit; steps += steps < 20 ? 1 : steps < 256 ? 4 : 64) {
      add(steps * axis.step);
    }
  }
  return sizes;
}

const Probe& ShapeSpace::at(const Sizes& shape) {
  const Sizes own = sizes_for(entry_.operation(), shape);
  const auto known = probed_.find(own);
  if (known != probed_.end()) return known->second;
  const auto& allows = entry_->terms.allows;
  const bool is_owed =
      own == fitted(entry_.operation(), own) && entry_.misfit_of(own).empty() && (!allows || allows(own));
  return probed_.emplace(own, is_owed ? prober_(own) : Probe{.asked = false}).first->second;
}

std::size_t ShapeSpace::declined() const {
  return std::ranges::count_if(probed_, [](const auto& known) { return known.second.asked && !known.second.accepted; });
}

ShapeSpace shape_space_of(const Session& session, const Entry& entry) {
  // Python cannot decline, and a new shape may cost it a compilation, which is worth about this many instructions.
  constexpr double kCompilation = 3e6;
  if (session.target().is_python)
    return {entry, [](const Sizes&) { return Probe{.accepted = true, .asked = false, .instructions = kCompilation}; }};
  return {entry,
          [prober = std::make_shared<WorkerProber>(session, entry)](const Sizes& shape) { return (*prober)(shape); }};
}

}  // namespace mxv::check
