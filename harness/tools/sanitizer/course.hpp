#pragma once

#include <span>
#include <vector>

#include "tools/sanitizer/footprint.hpp"

namespace mxv::sanitizer {

/// The steps of one workgroup in which the sanitizers found nothing and looked at no value. They would
/// make the same of any other that takes these steps, and most workgroups of a launch do.
class Course {
 public:
  struct Step {
    enum class Kind : uint8_t { start, skipped_stretch, entered_stretch, instruction, lds_access, run, barrier };

    Kind kind;
    uint8_t wave;
    /// The instruction, or the first of several.
    const Op* op;
    /// EXEC, except for a start (the launch's layout), an access (its action), a run (how many instructions follow
    /// the first) and a barrier (the waves that have ended).
    uint64_t detail;

    bool operator==(const Step&) const = default;
  };

  /// The next workgroup is held against the course, if there is a whole one. Otherwise it is recorded.
  void rewind();

  bool is_followed() const { return state_ == State::followed; }
  /// These move on only if that is the next step.
  bool follow(const Step& step) {
    if (next_ == steps_.size() || steps_[next_] != step) return false;
    ++next_;
    return true;
  }
  bool follow(const Step& step, const Access& access) {
    if (next_footprint_ == footprints_.size() || !is_of_(footprints_[next_footprint_], access) || !follow(step))
      return false;
    ++next_footprint_;
    return true;
  }

  /// Keeps only the steps that have been followed, and records on from there.
  void branch_off();
  std::span<const Step> steps() const { return steps_; }
  /// One for each access.
  std::span<const Footprint> footprints() const { return footprints_; }

  void record(const Step& step) {
    if (state_ != State::recorded) return;
    steps_.size() < kMostSteps ? steps_.push_back(step) : drop();
  }
  void record(const Step& step, const Footprint& footprint) {
    if (state_ == State::recorded) footprints_.size() < kMostFootprints ? footprints_.push_back(footprint) : drop();
    record(step);
  }
  /// The workgroup that is being recorded cannot stand for others.
  void drop() { state_ = State::dropped; }
  /// It has ended.
  void finish() { is_whole_ = state_ == State::recorded; }

 private:
  enum class State : uint8_t { followed, recorded, dropped };
  static constexpr std::size_t kMostSteps = 1 << 15;
  static constexpr std::size_t kMostFootprints = 1 << 13;

  State state_ = State::dropped;
  bool is_whole_ = false;
  std::vector<Step> steps_;
  std::vector<Footprint> footprints_;
  std::size_t next_ = 0;
  std::size_t next_footprint_ = 0;
  Footprint::Test is_of_ = Footprint::test_of_access();
};

}  // namespace mxv::sanitizer
