#pragma once

#include "tools/sanitizer/footprint.hpp"

namespace mxv::sanitizer {

/// One wave's LDS accesses of one action that no barrier has put in the past.
class LdsAccesses {
 public:
  /// For each wave, how many of the operations in each of its queues lie in another wave's past.
  using Past = std::array<std::array<uint32_t, 3>, kMostWaves>;

  struct Entry {
    Footprint footprint;
    uint32_t op;
    Ticket ticket;
    /// What its wave had proved complete of its loads from memory, and knew through flags, at the time.
    uint32_t loads_done;
    Counted<Past> past;
    /// It was not yet complete at a barrier.
    bool overdue = false;
    /// It stands for earlier accesses to the same bytes too.
    bool is_repeated = false;

    bool from_memory() const { return ticket.queue == Queue::vector_memory; }
  };

  /// Those of all entries together.
  uint64_t outline() const { return outline_; }
  bool contains(uint64_t byte) const;

  /// Calls `visit` with each entry that may meet `footprint`.
  template <class Visit>
  void for_each_near(const Footprint& footprint, Visit visit) const {
    const uint64_t outline = footprint.outline();
    if ((outline & outline_) == 0 || (!joined_.empty() && !footprint.meets(joined_.data()))) return;
    for (const uint64_t& each : outlines_) {
      if ((each & outline) != 0) visit(entries_[&each - outlines_.data()]);
    }
  }

  /// A repeated access replaces its last.
  void add(Entry&& entry);
  /// Keeps those that `counters`, if given, have not proved complete.
  void drop_complete(const Counters* counters);

 private:
  uint32_t& bucket_of(const Footprint& footprint);
  void index(std::size_t position);
  void index_all(std::size_t buckets);

  uint64_t outline_ = 0;
  std::vector<Entry> entries_;
  // The rest is an index of the entries.
  std::vector<uint64_t> outlines_;
  /// A hash table by footprint. Each bucket and each link is a position plus one, or 0.
  std::vector<uint32_t> buckets_;
  std::vector<uint32_t> links_;
  /// All entries as one bitmap, once there are too many to go through.
  std::vector<uint64_t> joined_;
};

}  // namespace mxv::sanitizer
