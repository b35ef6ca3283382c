#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "emulator/addresses.hpp"
#include "emulator/memory.hpp"

namespace mxv::emulator {

/// Ends the pass in which workgroups run apart: they turn out to share memory.
struct SharedMemoryFound {};

/// The global memory that a pass apart has written, and what it held before.
///
/// Stores go straight to memory, but first claim their bytes in a bitmap that all threads share. So no byte is written
/// twice. The first store to a page saves it, in case the pass is dropped.
class Writes {
 public:
  static constexpr uint64_t kPageBytes = 4096;
  static constexpr uint64_t kPageWords = kPageBytes / 64;

  struct Page {
    const Allocation* allocation;
    uint64_t number;
    /// One bit for each byte.
    std::array<uint64_t, kPageWords> written{};
    /// What it held, to be repeated as often as needed. That is one word for fresh memory.
    std::vector<std::byte> before;
  };

  /// What one thread needs to store.
  class Writer {
   public:
    explicit Writer(Writes& writes) : writes_(writes) {}

    /// Throws SharedMemoryFound if some of the bytes were claimed before, or the pass has read the allocation.
    void claim(const Allocation& allocation, Addresses offsets, LaneMask lanes, unsigned size);

   private:
    friend class Writes;

    Page** table_of(const Allocation& allocation);
    Page& save(const Allocation& allocation, uint64_t number, Page*& entry);

    Writes& writes_;
    std::vector<std::pair<const Allocation*, Page**>> tables_;
    std::deque<Page> pages_;
  };

  /// In a pass apart, this throws SharedMemoryFound if the allocation is written too.
  static void note_load(const Allocation& allocation, bool apart) {
    if (apart) return note(allocation, Allocation::kLoaded);
    allocation.use.store(Allocation::kLoaded, std::memory_order_relaxed);
  }

  // No thread may store during these.

  Writer& add_writer() { return writers_.emplace_back(*this); }
  /// By allocation and number.
  std::vector<const Page*> pages() const;
  void undo() const;

 private:
  static void note(const Allocation& allocation, uint8_t use) {
    if (allocation.use.load(std::memory_order_relaxed) == use) return;
    if ((allocation.use.fetch_or(use) | use) != use) throw SharedMemoryFound{};
  }

  std::deque<Writer> writers_;
  std::mutex tables_mutex_;
  /// Each allocation's pages by number; null where nothing is written.
  std::map<const Allocation*, Zeroed<Page*>> tables_;
};

}  // namespace mxv::emulator
