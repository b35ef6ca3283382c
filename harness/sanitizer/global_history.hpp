#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "sanitizer/counters.hpp"

namespace mxv::sanitizer {

/// For each wave of a workgroup, a time on that wave's own clock.
using Clock = std::array<uint32_t, most_waves>;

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
  };

  /// News, worked out into the progress of each workgroup that it speaks of.
  struct Knowledge {
    std::unordered_map<uint64_t, Progress> workgroups;
    std::unordered_set<News> included;
  };

  GlobalHistory() { clear(); }
  void clear();

  /// Some bytes that every access so far has touched all of, or none of.
  struct Grain {
    Cell& cell;
    unsigned size;
  };

  /// The first grain of the `size` bytes at `address`. It is valid until the next is asked for.
  Grain grain(uint64_t address, unsigned size);
  /// Gives the visit of its lane 0.
  Visit add(const Record& record);
  const Record& record(Visit visit) const { return records_[visit / wave_size]; }

  /// A workgroup's progress, together with what it had heard itself.
  News announce(uint64_t workgroup, const Progress& progress, News heard);
  News combine(News first, News second);
  void learn(News news, Knowledge& knowledge) const;

 private:
  static constexpr uint64_t page_size = 512;

  /// All its grains have one size, the largest that suits the accesses so far.
  struct Page {
    unsigned grain_size = page_size;
    std::vector<Cell> cells = std::vector<Cell>(1);

    void split(unsigned size);
  };

  struct Node {
    News first = 0;
    News second = 0;
    uint32_t announcement = 0;
  };
  struct Announcement {
    uint64_t workgroup = 0;
    Progress progress;
  };

  std::unordered_map<uint64_t, Page> pages_;
  uint64_t last_number_ = 0;
  Page* last_page_ = nullptr;
  std::vector<Record> records_;
  std::vector<Node> nodes_;
  std::vector<Announcement> announcements_;
};

inline GlobalHistory::Grain GlobalHistory::grain(uint64_t address, unsigned size) {
  if (last_page_ == nullptr || address / page_size != last_number_) {
    last_number_ = address / page_size;
    last_page_ = &pages_[last_number_];
  }
  Page& page = *last_page_;
  const unsigned alignment = 1U << std::countr_zero(address | size);
  if (alignment < page.grain_size) page.split(alignment);
  return {page.cells[address % page_size >> std::countr_zero(page.grain_size)], page.grain_size};
}

}  // namespace mxv::sanitizer
