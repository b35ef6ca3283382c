#pragma once

#include <deque>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "tools/sanitizer/cell_map.hpp"
#include "tools/sanitizer/counters.hpp"

namespace mxv::sanitizer {

/// For each wave of a workgroup, a time on that wave's own clock.
using Clock = std::array<uint32_t, kMostWaves>;

/// How far one workgroup's accesses are known to lie in the past.
struct Progress {
  /// Enough for loads and device-scope accesses.
  Clock seen{};
  /// Ordinary stores must also have been written back by a fence.
  Clock released{};

  void join(const Progress& other);
};

/// What the workgroups of one launch have done to global memory, and what they have told each other.
class GlobalHistory {
 public:
  /// The accesses of one instruction of one wave, at one time.
  struct Record {
    Place place;
    uint64_t workgroup = 0;
    uint32_t time = 0;
    Action action = Action::none;
    bool coherent = false;
    /// An atomic, or a device-scope access that is narrow enough to be one.
    bool indivisible = false;
  };

  /// A record's number times 64, plus a lane; 0 for none.
  using Visit = uint32_t;
  /// A set of announcements, as a node of a graph that shares its parts; 0 is the empty one.
  using News = uint32_t;

  struct Cell {
    /// The last ordinary store.
    Visit write = 0;
    /// Since then: two of the indivisible writes, and two of the reads. With only one of each kept, a wave could hide
    /// all the others' behind its own.
    std::array<Visit, 2> updates{};
    std::array<Visit, 2> reads{};
    /// What a wave learns by an atomic read that starts here.
    News news = 0;

    Cell tail() const { return {write, updates, reads}; }
  };

  /// News, worked out into the progress of each workgroup that it speaks of.
  struct Knowledge {
    std::unordered_map<uint64_t, Progress> workgroups;
    std::unordered_set<News> included;
  };

  GlobalHistory() { clear(); }
  void clear();

  using Grain = CellMap<Cell>::Grain;
  Grain grain(uint64_t address, unsigned size) { return cells_.grain(address, size); }
  /// Gives the visit of its lane 0.
  Visit add(const Record& record);
  const Record& record(Visit visit) const { return records_[visit / kWaveSize]; }

  /// A workgroup's progress, together with what it had heard itself.
  News announce(uint64_t workgroup, const Progress& progress, News heard);
  News combine(News first, News second);
  void learn(News news, Knowledge& knowledge) const;

 private:
  struct Node {
    News first = 0;
    News second = 0;
    uint32_t announcement = 0;
  };
  struct Announcement {
    uint64_t workgroup = 0;
    Progress progress;
  };

  CellMap<Cell> cells_;
  std::vector<Record> records_;
  std::vector<Node> nodes_;
  std::deque<Announcement> announcements_;
};

}  // namespace mxv::sanitizer
