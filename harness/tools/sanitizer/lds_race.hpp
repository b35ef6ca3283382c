#pragma once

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
  /// For each wave, how many of the operations in each of its queues lie in another wave's past.
  using Past = std::array<std::array<uint32_t, 3>, kMostWaves>;

  struct Entry {
    Counted<Footprint> footprint;
    uint64_t outline;
    uint32_t op;
    Ticket ticket;
    /// It was not yet complete at a barrier.
    bool overdue;
    /// What its wave had proved complete of its loads from memory, and knew through flags, at the time.
    uint32_t loads_done;
    Counted<Past> past;
    /// It stands for earlier accesses to the same bytes too.
    bool is_repeated = false;

    bool from_memory() const { return ticket.queue == Queue::vector_memory; }
  };

  /// One wave's accesses of one action that no barrier has put in the past.
  class Live {
   public:
    const std::vector<Entry>& entries() const { return entries_; }
    bool may_meet(const Footprint& footprint) const;
    bool contains(uint64_t byte) const;
    /// `position` remembers where the entry's footprint was put, so that a repeated access replaces its last.
    void add(Entry&& entry, uint32_t& position);
    /// Keeps those that `counters`, if given, have not proved complete.
    void drop_complete(const Counters* counters);

   private:
    void cover(const Footprint& footprint);

    std::vector<Entry> entries_;
    uint64_t outline_ = 0;
    /// All entries as one bitmap, once there are too many to go through.
    std::vector<uint64_t> joined_;
  };

  struct Party {
    const Wave& wave;
    Action action;
    const Entry& entry;
  };

  Live& live(unsigned wave, Action action) { return live_[wave][static_cast<std::size_t>(action) - 1]; }
  void check_and_record(const Wave& wave, const Op& op, const Access& access);
  void read_flag(const Wave& wave, const Footprint& flag);
  void examine(const Op& op, const Access& access, const Party& now, const Party& earlier);
  void report(const Party& now, const Party& earlier, uint64_t byte);

  std::array<std::array<Live, 3>, kMostWaves> live_;
  /// Null until the wave has read a flag.
  std::array<Counted<Past>, kMostWaves> past_;
};

}  // namespace mxv::sanitizer
