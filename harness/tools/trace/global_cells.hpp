#pragma once

#include <array>
#include <map>
#include <vector>

#include "tools/trace/recording.hpp"

namespace mxv::trace {

/// Some bytes of an allocation.
struct Bytes {
  uint64_t allocation = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
};

/// The last writer of each byte of global memory. Only pages that have held data take room.
class GlobalCells {
 public:
  explicit GlobalCells(std::vector<Bytes> inputs) : inputs_(std::move(inputs)) {}

  Cell at(uint64_t allocation, uint64_t offset) const;
  /// For a load that left its allocation: the place that it would have in the input there.
  Cell beyond(uint64_t allocation, uint64_t offset) const;
  bool holds_data(Bytes bytes) const;

  void set(uint64_t allocation, uint64_t offset, Cell cell);
  void fill(Bytes bytes, Writer writer);
  void copy(Bytes to, Bytes from);

  std::size_t bytes() const { return pages_.size() * sizeof(Page); }

 private:
  static constexpr uint64_t kPageSize = 1024;
  using Page = std::array<Cell, kPageSize>;

  Cell initial(uint64_t allocation, uint64_t offset) const;

  std::vector<Bytes> inputs_;
  std::map<std::pair<uint64_t, uint64_t>, Page> pages_;
};

}  // namespace mxv::trace
