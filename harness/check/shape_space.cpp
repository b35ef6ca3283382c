#include "check/shape_space.hpp"

#include <algorithm>

namespace mxv::check {
namespace {

/// Probes with a real worker, until the target has shown that it cannot be probed.
class WorkerProber {
 public:
  WorkerProber(const Session& original, Entry entry)
      : session_(original.target(), probing_options(original.options()), original.contract()), entry_(entry) {}

  Probe operator()(Shape shape) {
    if (!fits(session_.contract(), shape)) return {.asked = false};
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

Shape with(Shape shape, Axis axis, std::size_t size) {
  shape.*axis.size = size;
  return shape;
}

std::vector<std::size_t> sizes_below(Axis axis, std::size_t limit) {
  std::vector<std::size_t> sizes;
  const auto add = [&](std::size_t size) {
    if (size < limit && (sizes.empty() || size > sizes.back())) sizes.push_back(size);
  };
  if (axis.step == kAxisM.step) {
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

bool is_leaderboard_shape(Shape shape) { return std::ranges::count(fixtures::kLeaderboardShapes, shape) > 0; }

bool task_allows(Shape shape) {
  const bool m_is_allowed =
      shape.m % 64 == 0 || std::ranges::count(fixtures::kLeaderboardShapes, shape.m, &Shape::m) > 0;
  return m_is_allowed && shape.n % 64 == 0 && shape.k % 64 == 0;
}

const Probe& ShapeSpace::at(Shape shape) {
  shape = shape_for(entry_, shape);
  const auto known = probed_.find(shape);
  return known != probed_.end() ? known->second : probed_.emplace(shape, prober_(shape)).first->second;
}

std::size_t ShapeSpace::declined() const {
  return std::ranges::count_if(probed_, [](const auto& known) { return known.second.asked && !known.second.accepted; });
}

ShapeSpace shape_space_of(const Session& session, Entry entry) {
  if (session.target().is_submission) {
    // It cannot decline, and a call may compile for seconds.
    return {entry, [contract = session.contract()](Shape shape) {
              return Probe{.accepted = task_allows(shape) && fits(contract, shape), .asked = false};
            }};
  }
  return {entry, [prober = std::make_shared<WorkerProber>(session, entry)](Shape shape) { return (*prober)(shape); }};
}

}  // namespace mxv::check
