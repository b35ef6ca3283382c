#pragma once

#include "tools/sanitizer/global_shadows.hpp"
#include "tools/sanitizer/reexecution.hpp"
#include "tools/sanitizer/sanitizer.hpp"

namespace mxv::sanitizer {

/// Follows one kind of tainted value, bit by bit, through registers and memory. Merely carrying one is no fault: it
/// is reported where it decides an address or a branch, and by `GlobalShadows::inspect` where it reaches a result.
class TaintTracker : public Sanitizer {
 public:
  TaintTracker(Context& context, Taint taint) : Sanitizer(context), taint_(taint) {}

  void workgroup_started(const Workgroup& workgroup);
  [[gnu::always_inline]] bool skips(const Wave& wave, const Stretch& stretch) {
    if (!awake_) return true;
    ShadowRegisters& registers = waves_[wave.index].registers;
    if (!registers.tainted().touched_by(stretch.use)) return true;
    return (wave.exec() == kAllLanes || !stretch.passes_exec) && registers.clear_unless_read(stretch.use, wave.exec());
  }
  [[gnu::always_inline]] void before(const Wave& wave, const Op& op) {
    if (!awake_) return;
    staged_ = false;
    if (waves_[wave.index].registers.tainted().touched_by(op.use)) follow(wave, op);
  }
  void access(const Wave& wave, const Op& op, const Access& access) {
    // In order, another workgroup may have stored a taint since this one started.
    if (!awake_ && (access.stray ? taint_ == Taint::stray : context_.shadows.any(taint_))) wake(*wave.workgroup);
    if (awake_) follow_access(wave, op, access);
  }
  void after_memory(const Wave& wave, const Op& op) {
    if (awake_ && staged_) deliver_taints(wave, op);
  }

 protected:
  void follow_guess(const Wave& wave, const Op& op);
  void report_assumption(const Wave& wave, const Op& op);

 private:
  struct WaveShadow {
    ShadowRegisters registers;
    ShadowMemory scratch;
  };

  // In taint_registers.cpp.
  void wake(const Workgroup& workgroup);
  void follow(const Wave& wave, const Op& op);
  void follow_computation(const Wave& wave, const Op& op);
  void follow_control(const Wave& wave, const Op& op);
  void check_exec(const Wave& wave, const Op& op);
  void clear_results(const Wave& wave, const Op& op);
  void report(const Wave& wave, const Op& op, Register number, LaneMask lanes, bool is_address);

  // In taint_memory.cpp.
  void follow_memory(const Wave& wave, const Op& op);
  void follow_access(const Wave& wave, const Op& op, const Access& access);
  void load_taints(const Wave& wave, const Op& op, const Access& access, const ShadowMemory& shadow);
  void load_stray(const Wave& wave, const Op& op, const Access& access);
  void store_taints(const Wave& wave, const Op& op, const Access& access);
  void deliver_taints(const Wave& wave, const Op& op);
  void begin_staging(const Origin& origin);

  Taint taint_;
  /// Most workgroups never meet a stray or an unspecified value, and until one does, nothing is followed.
  bool awake_ = false;
  /// Whether any of the workgroup's staging area is tainted. If so, `staged_bits_` is its shadow.
  bool staged_ = false;
  std::vector<WaveShadow> waves_;
  ShadowMemory lds_;
  Reexecution reexecution_;

  Staging staged_bits_;
  Origin staged_origin_;
  /// Stands in for the register file when shadows are staged or delivered.
  std::vector<Row> rows_;
};

/// Names a tracker for one kind of taint, so that it can be listed as the other sanitizers are.
template <Taint Kind>
struct Tracker : TaintTracker {
  explicit Tracker(Context& context) : TaintTracker(context, Kind) {}

  [[gnu::always_inline]] void before(const Wave& wave, const Op& op) {
    if (Kind == Taint::unspecified && op.has(assumed)) report_assumption(wave, op);
    if (Kind == Taint::unspecified && context_.guess != nullptr) return follow_guess(wave, op);
    TaintTracker::before(wave, op);
  }
};

}  // namespace mxv::sanitizer
