#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "emulator/program.hpp"
#include "tools/sanitizer/cell_map.hpp"
#include "tools/sanitizer/counters.hpp"

namespace mxv::sanitizer {

/// How far one wave's accesses are known to have got. Times are on that wave's own clock.
struct Progress {
  /// They were issued before this time. That is enough for loads, and within a workgroup.
  uint32_t issued = 0;
  /// A write-back of the cache was issued after them.
  uint32_t released = 0;
  /// That write-back was waited for.
  uint32_t flushed = 0;
  /// This many of the wave's vector memory operations were waited for.
  uint32_t waited = 0;

  void join(const Progress& other);
  bool operator==(const Progress&) const = default;
};

/// What the workgroups of one launch have done to global memory, and what they have told each other.
class GlobalHistory {
 public:
  /// A record's number times 64, plus a lane; 0 for none.
  using Visit = uint32_t;
  /// A set of announcements, as a node of a graph that shares its parts; 0 is the empty one.
  using News = uint32_t;

  /// The accesses of one instruction of one wave, at one time.
  struct Record {
    Place place;
    uint64_t workgroup = 0;
    uint32_t time = 0;
    /// Its number among the wave's vector memory operations.
    uint32_t ticket = 0;
    /// What the wave had heard, and what it announced by this write.
    News heard = 0;
    News told = 0;
    Action action = Action::none;
    bool coherent = false;
    /// An atomic, or a load or store with a scope that is narrow enough to be one.
    bool indivisible = false;

    const Op& op() const { return place.program->ops()[place.op]; }
  };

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

  /// Accesses that may have left a copy of a line in a cache: the first of three workgroups.
  using Line = std::array<Visit, 3>;
  static constexpr uint64_t kLineBytes = 128;

  /// News, worked out into the progress of each wave that it speaks of.
  struct Knowledge {
    /// By workgroup times kMostWaves, plus wave.
    std::unordered_map<uint64_t, Progress> waves;
    std::unordered_set<News> included;

    Progress of(const Record& record) const;
  };

  GlobalHistory() { clear(); }
  void clear();

  using Grain = CellMap<Cell>::Grain;
  Grain grain(uint64_t address, unsigned size) { return cells_.grain(address, size); }
  Line& line(uint64_t address) { return lines_[address / kLineBytes]; }
  /// Gives the visit of its lane 0.
  Visit add(const Record& record);
  Record& record(Visit visit) { return records_[visit / kWaveSize]; }

  /// The progress of a workgroup's waves, together with what the announcer had heard itself.
  News announce(uint64_t workgroup, std::span<const Progress> waves, News heard);
  News combine(News first, News second);
  /// `knowledge` must hold nothing that `news` does not.
  const Knowledge& learn(News news, Knowledge& knowledge) const;

 private:
  struct Node {
    News first = 0;
    News second = 0;
    uint32_t announcement = 0;
  };
  struct Announcement {
    uint64_t workgroup = 0;
    /// In `progress_`.
    uint32_t first = 0;
    uint32_t waves = 0;
  };

  CellMap<Cell> cells_;
  std::unordered_map<uint64_t, Line> lines_;
  std::vector<Record> records_;
  std::vector<Node> nodes_;
  std::vector<Announcement> announcements_;
  std::vector<Progress> progress_;
};

}  // namespace mxv::sanitizer
