#pragma once

#include "tools/sanitizer/sanitizer.hpp"

namespace mxv::sanitizer {

/// Finds a register that is read or overwritten before a wait has proved its load complete.
class MissingWait : public Sanitizer {
 public:
  using Sanitizer::Sanitizer;

  void workgroup_started(const Workgroup& workgroup);
  [[gnu::always_inline]] bool skips(const Wave& wave, const Stretch& stretch) {
    return !waves_[wave.index].loading.touched_by(stretch.use) || retire(wave, stretch.use, wave.exec() == kAllLanes);
  }
  [[gnu::always_inline]] void before(const Wave& wave, const Op& op) {
    if (waves_[wave.index].loading.touched_by(op.use)) check_use(wave, op);
    if (op.unit >= Unit::scalar_memory && op.dst) begin_load(wave, op);
  }
  void access(const Wave& wave, const Op& op, const Access& access) {
    if (op.unit == Unit::flat_memory && access.space == Space::lds) await_lds_too(wave, op);
  }

 private:
  struct Load {
    Ticket ticket;
    /// A flat load from LDS needs both counters.
    Ticket second_ticket;
    LaneMask lanes;
    uint32_t op;
  };
  struct WaveLoads {
    /// A register stays here after its wait, until it is next used.
    RegisterSet loading;
    std::array<Load, reg::kCount> loads;
  };

  /// Forgets the complete loads of the registers that `use` touches. False if another is left. `replaces` says that
  /// nothing survives of a register that is only written.
  bool retire(const Wave& wave, const RegisterUse& use, bool replaces);
  void check_use(const Wave& wave, const Op& op);
  void check_register(const Wave& wave, const Op& op, Register number);
  void begin_load(const Wave& wave, const Op& op);
  void await_lds_too(const Wave& wave, const Op& op);

  std::vector<WaveLoads> waves_;
};

}  // namespace mxv::sanitizer
