#pragma once

#include <tuple>

#include "tools/sanitizer/global_race.hpp"
#include "tools/sanitizer/hazard.hpp"
#include "tools/sanitizer/lds_race.hpp"
#include "tools/sanitizer/missing_wait.hpp"
#include "tools/sanitizer/taint_tracker.hpp"

namespace mxv::sanitizer {

template <class... Each>
class Sanitizers {
 public:
  explicit Sanitizers(Context& context) : each_((static_cast<void>(sizeof(Each)), context)...) {}

  template <class Event>
  [[gnu::always_inline]] void tell(Event event) {
    (event(std::get<Each>(each_)), ...);
  }

  [[gnu::always_inline]] bool all_skip(const Wave& wave, const Stretch& stretch) {
    return (std::get<Each>(each_).skips(wave, stretch) && ...);
  }

 private:
  template <class T>
  static constexpr bool kMissesInstructions = std::is_same_v<decltype(&T::skips), decltype(&Sanitizer::skips)> &&
                                              !std::is_same_v<decltype(&T::before), decltype(&Sanitizer::before)>;
  static_assert(!(kMissesInstructions<Each> || ...));

  std::tuple<Each...> each_;
};

/// A new sanitizer joins this list.
using AllSanitizers = Sanitizers<MissingWait, LdsRace, GlobalRace, Hazards, Tracker<Taint::undefined>,
                                 Tracker<Taint::stray>, Tracker<Taint::unspecified>>;

/// Passes the events of one slot to the sanitizers, and notes which instructions were reached.
class Watcher final : public Observer {
 public:
  Watcher(GlobalShadows& shadows, GlobalHistory& history, bool sanitize)
      : context_{shadows, history}, sanitizers_(context_), sanitize_(sanitize) {}

  void pass_started(Pass pass, const Program& program);
  /// Sets what the pass has reached.
  void add_reached(std::vector<bool>& reached) const;
  const std::vector<GlobalShadows::Stored>& stored() const { return context_.stored; }
  const Log& log() const { return context_.log; }

  Interest interest() const override { return sanitize_ ? Interest::instructions : Interest::stores; }
  void workgroup_started(const Workgroup& workgroup) override;
  bool skips(const Wave& wave, const Stretch& stretch) override;
  void before(const Wave& wave, const Op& op) override;
  void access(const Wave& wave, const Op& op, const Access& access) override;
  void after_memory(const Wave& wave, const Op& op) override;
  void ran(const Wave& wave, const Op& first, const Op& last) override;
  void barrier_released(const Workgroup& workgroup) override;
  void faulted(const Wave& wave, const Op& op, const Fault& fault) override;

 private:
  using Step = Course::Step;

  void start_sanitizers(const Workgroup& workgroup);
  bool tell_stretch(const Wave& wave, const Stretch& stretch);
  void tell_instruction(const Wave& wave, const Op& op);
  void tell_access(const Wave& wave, const Op& op, const Access& access);
  void tell_run(const Wave& wave, const Op& first, const Op& last);
  void tell_barrier(const Workgroup& workgroup, uint32_t ended_waves);

  /// True if the workgroup keeps to the course. Otherwise the sanitizers are up to date, and must be told of the step.
  bool keeps_course(const Workgroup& workgroup, const Step& step);
  /// Tells the sanitizers of the steps that they have been spared, if there are any.
  void leave_course(const Workgroup& workgroup);
  /// Leaves the course and drops it, so that no later workgroup follows this one.
  void give_up_course(const Workgroup& workgroup);
  bool loads_taint(const Access& access);

  Context context_;
  AllSanitizers sanitizers_;
  FootprintCache footprints_;
  std::map<const Program*, ValueFlow> flows_;
  bool sanitize_;
  uint32_t ended_waves_ = 0;
  uint64_t log_attempts_at_start_ = 0;
  /// Stands for a wave as it was at an earlier step.
  std::unique_ptr<Wave> past_wave_;
  /// Some allocations that have no shadow. Only in a pass apart does that stay so.
  std::array<const Allocation*, 8> clean_{};
  /// For each instruction, the length of the longest run that has started at it.
  std::vector<uint32_t> run_lengths_;
  /// Those at which one has. A library may hold a hundred times the code that a launch reaches.
  std::vector<uint32_t> run_starts_;
};

}  // namespace mxv::sanitizer
