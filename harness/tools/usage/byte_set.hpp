#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace mxv::usage {

/// From `first` up to `end`.
struct Range {
  uint64_t first = 0;
  uint64_t end = 0;

  bool operator==(const Range&) const = default;
};

/// In ascending order, and apart.
using Ranges = std::vector<Range>;

/// The least byte that both hold.
std::optional<uint64_t> first_common(const Ranges& first, const Ranges& second);

/// Adds the bytes of one word of a bitmap, which lie after all that `ranges` holds.
void append(Ranges& ranges, uint64_t word, uint64_t bits);

/// `all` without `part`, which it must contain.
Ranges without(const Ranges& all, const Ranges& part);

/// Collects bytes in any order.
class ByteSet {
 public:
  void add(uint64_t offset, uint64_t size);
  void add_in_word(uint64_t word, uint64_t mask);
  void add(const ByteSet& other);
  Ranges ranges() const;

 private:
  static constexpr uint64_t kPageWords = 256;
  using Page = std::array<uint64_t, kPageWords>;

  std::map<uint64_t, Page> pages_;
  /// A wave's stores go to many rows in turn, and so to many pages.
  std::array<std::pair<uint64_t, Page*>, 64> recent_{};
};

}  // namespace mxv::usage
