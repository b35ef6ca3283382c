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
struct SharedMemoryFound {
  /// Set if all that is known is that this is both read and written. A pass that follows its bytes may yet stand.
  const Allocation* mixed = nullptr;
};

/// The global memory that a pass apart has written, and what it held before.
///
/// Stores go straight to memory, but first claim their bytes in a bitmap that all threads share. So no byte is written
/// twice. The first store to a page saves it, in case the pass is dropped.
///
/// Loads are followed only in a mixed allocation, one that is written too. There a wave may write bytes that it alone
/// has read, as an update in place does. Each side marks its bytes before it looks for the other's, so of two threads
/// that meet, one at least sees it before touching memory.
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

  struct Table {
    explicit Table(const Allocation& allocation);

    /// By number; null where nothing is written.
    Zeroed<Page*> pages;
    /// Of a mixed allocation: the bytes that a wave has read, and those that a second may have.
    Bitmap read;
    Bitmap shared;
  };

  /// What one thread needs to store.
  class Writer {
   public:
    explicit Writer(Writes& writes) : writes_(writes) {}

    void start_workgroup() {
      for (OwnReads& reads : own_reads_) reads.clear();
    }

    // These throw SharedMemoryFound unless the pass can still stand.
    void claim(unsigned wave, const Allocation& allocation, Addresses offsets, LaneMask lanes, unsigned size);
    void note_load(unsigned wave, const Allocation& allocation, Addresses offsets, LaneMask lanes, unsigned size) {
      if (allocation.use.load(std::memory_order_relaxed) != Allocation::kLoaded)
        follow_load(wave, allocation, offsets, lanes, size);
    }

   private:
    friend class Writes;

    /// The latest words of `Table::read` that one wave has set bits in. Forgetting some can only drop the pass.
    class OwnReads {
     public:
      void clear() { count_ = 0; }
      void add(const uint64_t* word, uint64_t mask) { reads_[count_++ % reads_.size()] = {word, mask}; }
      /// Those of `mask` that are not among them.
      uint64_t others(const uint64_t* word, uint64_t mask);

     private:
      std::array<std::pair<const uint64_t*, uint64_t>, 1024> reads_;
      std::size_t count_ = 0;
      std::size_t last_found_ = 0;
    };

    void follow_load(unsigned wave, const Allocation& allocation, Addresses offsets, LaneMask lanes, unsigned size);
    OwnReads& reads_of(unsigned wave);
    Table& table_of(const Allocation& allocation);
    Page& save(const Allocation& allocation, uint64_t number, Page*& entry);

    Writes& writes_;
    std::vector<std::pair<const Allocation*, Table*>> tables_;
    std::deque<Page> pages_;
    /// By wave; empty until a mixed allocation is used.
    std::vector<OwnReads> own_reads_;
  };

  // No thread may store during these.

  Writer& add_writer() { return writers_.emplace_back(*this); }
  /// By allocation and number.
  std::vector<const Page*> pages() const;
  void undo() const;

 private:
  std::deque<Writer> writers_;
  std::mutex tables_mutex_;
  std::map<const Allocation*, Table> tables_;
};

}  // namespace mxv::emulator
