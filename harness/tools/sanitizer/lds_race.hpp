#pragma once

#include "tools/sanitizer/lds_accesses.hpp"
#include "tools/sanitizer/sanitizer.hpp"

namespace mxv::sanitizer {

/// Finds LDS accesses that nothing orders. An access comes before another wave's only if it was proved complete
/// before a barrier between them, or came before the write of a flag that the other has read, by a spin or by an atomic
/// that returns. Within a wave, ds_* instructions are in order, but loads into LDS run beside them.
class LdsRace : public Sanitizer {
 public:
  using Sanitizer::Sanitizer;

  void workgroup_started(const Workgroup& workgroup);
  void access(const Wave& wave, const Op& op, const Access& access) {
    context_.flags_read = 0;
    if (access.space == Space::lds && !access.stray) check_and_record(wave, op, access);
  }
  void barrier_released(const Workgroup& workgroup);

 private:
  using Entry = LdsAccesses::Entry;
  using Past = LdsAccesses::Past;

  struct Party {
    const Wave& wave;
    Action action;
    const Entry& entry;
  };

  LdsAccesses& live(unsigned wave, Action action) { return live_[wave][static_cast<std::size_t>(action) - 1]; }
  uint64_t& outline(unsigned wave, Action action) { return outlines_[static_cast<std::size_t>(action) - 1][wave]; }
  void drop_complete(unsigned wave, const Counters* counters);
  void check_and_record(const Wave& wave, const Op& op, const Access& access);
  void compare(const Op& op, const Access& access, const Party& now, const Party& earlier);
  void read_flag(const Wave& wave, const Footprint& flag);
  void examine(const Op& op, const Access& access, const Party& now, const Party& earlier);
  void report(const Party& now, const Party& earlier, uint64_t byte);

  std::array<std::array<LdsAccesses, 3>, kMostWaves> live_;
  /// By action and wave, the outlines of `live_` side by side.
  std::array<std::array<uint64_t, kMostWaves>, 3> outlines_{};
  /// Null until the wave has read a flag.
  std::array<Counted<Past>, kMostWaves> past_;
};

}  // namespace mxv::sanitizer
