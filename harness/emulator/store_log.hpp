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
  /// These two throw SharedMemoryFound once an allocation is both read and written.
  static void note_load(const Allocation& allocation) { note(allocation, loaded); }
  /// Gives room for the bytes of the extents, one after another.
  std::byte* add(const Allocation& allocation, std::span<const Extent> extents);

  void clear();

  /// Writes the stores to memory, unless two of them overlap.
  static bool commit(std::span<const StoreLog* const> logs);

 private:
  static constexpr uint8_t loaded = 1;
  static constexpr uint8_t stored = 2;

  struct Entry {
    const Allocation* allocation;
    uint64_t offset;
    uint32_t size;
  };

  static void note(const Allocation& allocation, uint8_t use) {
    if (allocation.use.load(std::memory_order_relaxed) == use) return;
    if ((allocation.use.fetch_or(use) | use) != use) throw SharedMemoryFound{};
  }

  std::vector<Entry> entries_;
  std::vector<std::byte> bytes_;
  size_t used_ = 0;
};

}  // namespace mxv::emulator
