#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <unordered_map>

namespace mxv::sanitizer {

/// A `Cell` of dwords, all 0 at first, for every byte of memory. Bytes that have always been accessed together share
/// one, and a dword that is 0 throughout a page takes no room.
template <class Cell>
class CellMap {
  static constexpr unsigned kPageSize = 2048;
  using Fields = std::array<uint32_t, sizeof(Cell) / sizeof(uint32_t)>;

  /// All its grains have one size, the largest that suits the accesses so far.
  struct Page {
    unsigned grain_size = kPageSize;
    std::array<std::unique_ptr<uint32_t[]>, Fields{}.size()> fields;
  };

 public:
  /// Some bytes that every access so far has touched all of, or none of.
  class Grain {
   public:
    Grain(Page& page, std::size_t index) : page_(page), index_(index) {}

    unsigned size() const { return page_.grain_size; }
    Cell get() const {
      Fields values;
      for (std::size_t field = 0; field < values.size(); ++field)
        values[field] = page_.fields[field] ? page_.fields[field][index_] : 0;
      return std::bit_cast<Cell>(values);
    }
    void set(const Cell& cell) const {
      const auto values = std::bit_cast<Fields>(cell);
      for (std::size_t field = 0; field < values.size(); ++field) {
        std::unique_ptr<uint32_t[]>& all = page_.fields[field];
        if (!all && values[field] != 0) all = std::make_unique<uint32_t[]>(kPageSize / size());
        if (all) all[index_] = values[field];
      }
    }

   private:
    Page& page_;
    std::size_t index_;
  };

  /// The first grain of the `size` bytes at `address`. It is valid until the next is asked for.
  Grain grain(uint64_t address, unsigned size) {
    if (last_page_ == nullptr || address / kPageSize != last_number_) {
      last_number_ = address / kPageSize;
      last_page_ = &pages_[last_number_];
    }
    Page& page = *last_page_;
    const unsigned alignment = 1U << std::countr_zero(address | size);
    if (alignment < page.grain_size) split(page, alignment);
    return {page, address % kPageSize >> std::countr_zero(page.grain_size)};
  }

  uint64_t bytes_covered() const { return pages_.size() * kPageSize; }

 private:
  /// Each part after a grain's first gets its `Cell::tail()`.
  static void split(Page& page, unsigned size) {
    Page finer{size};
    const unsigned parts = page.grain_size / size;
    for (std::size_t index = 0; index < kPageSize / size; ++index) {
      const Cell cell = Grain(page, index / parts).get();
      Grain(finer, index).set(index % parts == 0 ? cell : cell.tail());
    }
    page = std::move(finer);
  }

  std::unordered_map<uint64_t, Page> pages_;
  uint64_t last_number_ = 0;
  Page* last_page_ = nullptr;
};

}  // namespace mxv::sanitizer
