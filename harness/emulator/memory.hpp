#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace mxv::emulator {

/// What fresh memory holds, and what a stray load gives: NaN as a float, a bf16 and a scale.
constexpr std::byte kPoison{0xFF};

struct Allocation {
  static constexpr uint8_t kLoaded = 1;
  static constexpr uint8_t kStored = 2;
  /// A pass apart does both, and follows each byte.
  static constexpr uint8_t kMixed = kLoaded | kStored | 4;

  /// Where the bytes lie. While they are hidden from the host, that is not at `address()`.
  std::byte* data = nullptr;
  uint64_t device_address = 0;
  uint64_t size = 0;
  /// Counts up from 1 and is never reused.
  uint64_t id = 0;
  std::string name;
  bool read_only = false;
  bool freed = false;
  /// The addresses reserved around it; empty if the host owns the memory.
  std::span<std::byte> reservation;
  /// The addresses reserved for its bytes while they are hidden.
  std::span<std::byte> hiding_place;
  /// How the latest launch has used it. `kLoaded` is always set if it was read.
  mutable std::atomic<uint8_t> use{0};
  /// It is a module's image, and nothing has written to it.
  mutable std::atomic<bool> is_as_loaded{false};

  void note_write() const {
    if (is_as_loaded) is_as_loaded = false;
  }
  uint64_t address() const { return device_address; }
  bool hidden() const { return reinterpret_cast<uint64_t>(data) != device_address; }
  bool holds(uint64_t start, uint64_t bytes) const {
    return start - address() <= size && bytes <= size - (start - address());
  }
  /// Whether a stray address might have been meant for it.
  bool is_near(uint64_t stray) const;
};

/// Device memory. Allocations lie gigabytes apart, so that a stray access cannot land in a neighbour, and the
/// addresses of freed ones stay reserved for a while.
class Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  /// Zeroed; null if the host has no room. Untouched pages of a sparse allocation cost nothing.
  Allocation* allocate(uint64_t size, std::string name, bool sparse = false);
  Allocation* adopt(void* data, uint64_t size, std::string name);
  /// Gives the host's memory an address of its own on the device; null if the host has no room.
  Allocation* map(void* data, uint64_t size, std::string name);
  void release(const Allocation& allocation);

  /// Moves an allocation's pages away, so that the host faults at its address, or back. Kernels notice nothing.
  static void set_hidden(Allocation& allocation, bool hidden);

  /// The live allocation that holds `address`, or an empty one that starts there.
  Allocation* find(uint64_t address) const;
  /// The allocation, live or freed, that a stray address most likely meant; null if none is near.
  const Allocation* nearest(uint64_t address) const;
  /// Likewise, but only if the address is reserved for it, and so is not the host's own.
  const Allocation* reserving(uint64_t address) const;
  const std::vector<std::unique_ptr<Allocation>>& live() const { return live_; }

 private:
  Allocation* add(void* data, uint64_t address, uint64_t size, std::string name);

  /// Sorted by address, as `starts_` is.
  std::vector<std::unique_ptr<Allocation>> live_;
  std::vector<uint64_t> starts_;
  std::deque<std::unique_ptr<Allocation>> freed_;
  uint64_t last_id_ = 0;
};

}  // namespace mxv::emulator
