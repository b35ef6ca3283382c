#pragma once

#include <memory>
#include <span>
#include <vector>

#include "emulator/launch.hpp"
#include "emulator/observer.hpp"
#include "emulator/wave.hpp"

namespace mxv::emulator {

/// A launch with all that its workgroups share.
struct Dispatch {
  Launch launch;
  const Memory* memory = nullptr;
  const Program* program = nullptr;
  const Op* entry = nullptr;
  /// The values of the user SGPRs, preloaded arguments included.
  std::vector<uint32_t> user_sgprs;
  uint32_t lds_bytes = 0;
  uint32_t scratch_bytes = 0;
  uint32_t vgprs = 0;
  uint32_t agprs = 0;
  uint32_t mode = 0;
  Pass pass = Pass::apart;
};

/// A slot in which one workgroup after another runs.
class Workgroup {
 public:
  enum class Progress : uint8_t { running, finished, faulted };

  void begin_pass(const Dispatch& dispatch, std::vector<Observer*> observers, Writes::Writer* own_writer);
  /// `index` counts through the grid, x fastest.
  void start(uint64_t index);
  /// Gives each wave a turn.
  Progress advance();
  /// Tells the observers of a fault that no instruction raised, at a wave that is still running.
  void give_up(const Fault& fault);

  const Dispatch& dispatch() const { return *dispatch_; }
  uint64_t index() const { return index_; }
  Dim3 id() const { return id_; }
  std::span<const std::unique_ptr<Wave>> waves() const { return {waves_.data(), wave_count_}; }
  uint64_t steps() const { return steps_; }
  /// The SGPRs from s0 up to this one are set at launch.
  unsigned initial_sgprs() const { return initial_sgprs_; }

  /// As `Memory::find`. An instruction mostly goes where it went last time.
  const Allocation* allocation_at(const Op& op, uint64_t address) {
    const Allocation*& recent = recent_allocations_[op.index % recent_allocations_.size()];
    if (recent == nullptr || address - recent->address() >= recent->size) recent = dispatch_->memory->find(address);
    return recent;
  }

  /// Those whose interest is at least this.
  std::span<Observer* const> observers(Interest least = Interest::stores) const {
    return {observers_.data(), interested_[static_cast<std::size_t>(least)]};
  }
  void tell_loaded(const Wave& wave, const Op& op) const {
    for (Observer* observer : observers(Interest::instructions)) observer->after_memory(wave, op);
  }

  /// It starts on a cache line.
  std::span<std::byte> lds;
  Staging staging;
  /// For the stretch at hand.
  std::array<Row, reg::kFirstScalar> spare_rows;
  /// The load at hand has gone straight to its registers.
  bool delivered = false;
  /// Null in a pass in order.
  Writes::Writer* writer = nullptr;
  Counts counts;
  /// The running wave has read memory that another workgroup may change under it.
  bool sampled_shared_memory = false;
  /// A wave has done so and then used up its turn or slept, as one does that waits for another workgroup.
  bool polled = false;

 private:
  void start_wave(Wave& wave);
  void run(Wave& wave);
  template <bool Watched>
  void run_straight(Wave& wave);
  void run_in_special_mode(Wave& wave);
  void release_barrier_if_full();

  const Dispatch* dispatch_ = nullptr;
  /// The most interested first.
  std::vector<Observer*> observers_;
  std::array<std::size_t, 3> interested_{};
  uint64_t index_ = 0;
  Dim3 id_;
  std::vector<Row> lds_storage_;
  std::vector<std::unique_ptr<Wave>> waves_;
  std::size_t wave_count_ = 0;
  unsigned initial_sgprs_ = 0;
  uint64_t steps_ = 0;
  const Op* current_ = nullptr;
  std::array<const Allocation*, 256> recent_allocations_{};
};

}  // namespace mxv::emulator
