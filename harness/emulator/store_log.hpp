#pragma once

#include <span>
#include <vector>

#include "emulator/observer.hpp"

namespace mxv::emulator {

/// Ends the pass in which workgroups run apart: they turn out to share memory.
struct SharedMemoryFound {};

/// The global stores of the workgroups that one thread runs apart from the others.
class StoreLog {
 public:
  /// In a pass apart, these two throw SharedMemoryFound once an allocation is both read and written.
  static void note_load(const Allocation& allocation, bool apart) {
    if (apart) return note(allocation, Allocation::kLoaded);
    allocation.use.store(Allocation::kLoaded, std::memory_order_relaxed);
  }
  /// Gives room for the bytes of the extents, one after another.
  std::byte* add(const Allocation& allocation, std::span<const Extent> extents);

  /// Empties it. Storing more than `writable_bytes` would prove that some stores overlap.
  void begin_pass(uint64_t writable_bytes);
  void begin_workgroup() { workgroup_start_ = cost_; }

  /// Calls `visit(allocation, extent, bytes)` for each extent that was stored.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const Page& page : pages_) {
      const std::byte* bytes = page.bytes.get();
      for (const Entry entry : page.entries) {
        visit(*page.allocation, Extent{entry.offset, static_cast<uint32_t>(entry.size)}, bytes);
        bytes += entry.size;
      }
    }
  }

  /// Writes the stores to memory, unless two of them overlap.
  static bool commit(std::span<const StoreLog* const> logs);

 private:
  struct Entry {
    uint64_t offset : 48;
    uint64_t size : 16;
  };
  /// Some stores to one allocation. A large log grows page by page, so it is never held twice.
  struct Page {
    const Allocation* allocation;
    std::unique_ptr<std::byte[]> bytes;
    std::size_t used = 0;
    std::vector<Entry> entries;
  };

  static void note(const Allocation& allocation, uint8_t use) {
    if (allocation.use.load(std::memory_order_relaxed) == use) return;
    if ((allocation.use.fetch_or(use) | use) != use) throw SharedMemoryFound{};
  }

  Page& page_for(const Allocation& allocation);

  std::vector<Page> pages_;
  /// The pages that still have room, one for each allocation.
  std::vector<std::size_t> open_;
  uint64_t bytes_left_ = 0;
  /// The memory that the log takes, and what it took when the running workgroup started.
  uint64_t cost_ = 0;
  uint64_t workgroup_start_ = 0;
};

}  // namespace mxv::emulator
