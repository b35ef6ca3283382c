#pragma once

#include "sanitizer/global_shadows.hpp"
#include "sanitizer/sanitizer.hpp"
#include "sanitizer/trials.hpp"

namespace mxv::sanitizer {

/// Follows one kind of doubtful value, bit by bit, through registers and memory. Merely carrying one is no fault: it
/// is reported where it decides an address or a branch, and by `GlobalShadows::inspect` where it reaches a result.
class DoubtTracker : public Sanitizer {
 public:
  DoubtTracker(Context& context, Doubt doubt) : Sanitizer(context), doubt_(doubt) {}

  void pass_started();
  void workgroup_started(const Workgroup& workgroup);
  [[gnu::always_inline]] void before(const Wave& wave, const Op& op) {
    if (!awake_) return;
    staged_ = false;
    if (waves_[wave.index].registers.doubtful().touched_by(op.use)) follow(wave, op);
  }
  void access(const Wave& wave, const Op& op, const Access& access) {
    // In order, another workgroup may have stored a doubt since this one started.
    if (!awake_ && (access.stray ? doubt_ == Doubt::stray : context_.shadows.any(doubt_))) wake(*wave.workgroup);
    if (awake_) follow_access(wave, op, access);
  }
  void after_memory(const Wave& wave, const Op& op) {
    if (awake_ && staged_) deliver_doubts(wave, op);
  }
  void pass_stood();

 protected:
  bool guesses(const Wave& wave, const Op& op);

 private:
  struct WaveShadow {
    ShadowRegisters registers;
    ShadowMemory scratch;
  };
  /// A doubtful value that was stored to global memory.
  struct Stored {
    const Allocation* allocation;
    uint64_t offset;
    std::array<uint8_t, 16> bits;
    Origin origin;
    Place place;
  };

  // In doubt_registers.cpp.
  void wake(const Workgroup& workgroup);
  void follow(const Wave& wave, const Op& op);
  void follow_computation(const Wave& wave, const Op& op);
  void follow_control(const Wave& wave, const Op& op);
  void check_exec(const Wave& wave, const Op& op);
  void clear_results(const Wave& wave, const Op& op);
  void report(const Wave& wave, const Op& op, Register number, LaneMask lanes, bool is_address);

  // In doubt_memory.cpp.
  void follow_memory(const Wave& wave, const Op& op);
  void follow_access(const Wave& wave, const Op& op, const Access& access);
  void load_doubts(const Wave& wave, const Op& op, const Access& access, const ShadowMemory& shadow);
  void load_stray(const Wave& wave, const Op& op, const Access& access);
  void store_doubts(const Wave& wave, const Op& op, const Access& access);
  void deliver_doubts(const Wave& wave, const Op& op);
  void begin_staging(const Origin& origin);

  Doubt doubt_;
  /// Most workgroups never meet a stray or an unspecified value, and until one does, nothing is followed.
  bool awake_ = false;
  std::vector<WaveShadow> waves_;
  ShadowMemory lds_;
  Trials trials_;

  /// The shadow of the workgroup's staging area, if any of it is in doubt.
  bool staged_ = false;
  Staging staged_bits_;
  Origin staged_origin_;
  /// Stands in for the register file when shadows are staged or delivered.
  std::vector<Row> rows_;

  /// Like the stores themselves, what they do to the shadows waits until the pass stands.
  const StoreLog* held_stores_ = nullptr;
  std::vector<Stored> stored_;
};

/// Names a tracker for one kind of doubt, so that it can be listed as the other sanitizers are.
template <Doubt Kind>
struct Tracker : DoubtTracker {
  explicit Tracker(Context& context) : DoubtTracker(context, Kind) {}

  [[gnu::always_inline]] void before(const Wave& wave, const Op& op) {
    if (Kind == Doubt::unspecified && (op.unspecified != nullptr || op.has(assumed)) && guesses(wave, op)) return;
    DoubtTracker::before(wave, op);
  }
};

}  // namespace mxv::sanitizer
