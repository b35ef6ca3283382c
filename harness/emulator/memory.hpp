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
  std::byte* data = nullptr;
  uint64_t size = 0;
  /// Counts up from 1 and is never reused.
  uint64_t id = 0;
  std::string name;
  bool read_only = false;
  bool freed = false;
  /// The addresses reserved around it; empty if the host owns the memory.
  std::span<std::byte> reservation;
  /// How the running launch has used it, for `StoreLog`.
  mutable std::atomic<uint8_t> use{0};

  uint64_t address() const { return reinterpret_cast<uint64_t>(data); }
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
  void release(const Allocation& allocation);

  /// The live allocation that holds `address`, or an empty one that starts there.
  Allocation* find(uint64_t address) const;
  /// The allocation, live or freed, that a stray address most likely meant; null if none is near.
  const Allocation* nearest(uint64_t address) const;
  /// Likewise, but only if the address is reserved for it, and so is not the host's own.
  const Allocation* reserving(uint64_t address) const;
  const std::vector<std::unique_ptr<Allocation>>& live() const { return live_; }

 private:
  /// Sorted by address, as `starts_` is.
  std::vector<std::unique_ptr<Allocation>> live_;
  std::vector<uint64_t> starts_;
  std::deque<std::unique_ptr<Allocation>> freed_;
  uint64_t last_id_ = 0;
};

}  // namespace mxv::emulator
