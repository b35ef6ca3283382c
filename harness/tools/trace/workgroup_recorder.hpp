#pragma once

#include "tools/trace/recorder.hpp"

namespace mxv::trace {

/// Follows data through one workgroup's registers, LDS and scratch, and records each instruction that touches it.
class WorkgroupRecorder final : public emulator::Observer {
 public:
  explicit WorkgroupRecorder(Recorder& recorder) : recorder_(recorder), recording_(recorder.recording_) {}

  emulator::Interest interest() const override { return emulator::Interest::instructions; }
  void workgroup_started(const emulator::Workgroup& workgroup) override;
  void before(const emulator::Wave& wave, const Op& op) override;
  void access(const emulator::Wave& wave, const Op& op, const emulator::Access& access) override;

 private:
  static constexpr uint32_t kNotSaved = UINT32_MAX;

  struct RegisterState {
    LaneMask data = 0;
    Writer writer = kConstant;
    uint32_t saved_row = kNotSaved;
  };

  struct WaveState {
    std::array<RegisterState, emulator::reg::kCount + 3> registers;
    std::vector<Cell> scratch;
    /// EXEC as it last was before data narrowed it.
    LaneMask exec_outside = 0;
  };

  void compute(const emulator::Wave& wave, const Op& op);
  LaneMask lanes_with_data(const emulator::Wave& wave, const Op& op) const;
  void begin_memory(const emulator::Wave& wave, const Op& op);
  void load(const emulator::Wave& wave, const Op& op, const emulator::Access& access, unsigned lane);
  void store(const emulator::Wave& wave, const Op& op, const emulator::Access& access, unsigned lane);
  Cell cell_at(const emulator::Wave& wave, const emulator::Access& access, uint64_t offset) const;

  void begin_event(const emulator::Wave& wave, const Op& op);
  void add_read(const emulator::Wave& wave, Register number, bool with_value);
  Writer commit_event();

  Recorder& recorder_;
  Recording& recording_;
  std::vector<WaveState> waves_;
  std::vector<Cell> lds_;

  /// The instruction at hand, until it turns out to touch data.
  Event pending_{};
  /// What it has become then.
  Writer committed_ = kConstant;
  /// Of a memory instruction: the lanes whose staged bytes hold data, and those whose address does.
  LaneMask staged_data_ = 0;
  LaneMask address_data_ = 0;
};

}  // namespace mxv::trace
