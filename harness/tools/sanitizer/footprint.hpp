#pragma once

#include <optional>
#include <vector>

#include "tools/sanitizer/counted.hpp"
#include "tools/sanitizer/counters.hpp"

namespace mxv::sanitizer {

/// The LDS bytes that a whole wave's access touches, as a slice of a bitmap.
struct Footprint {
  Footprint(const Row& offsets, LaneMask lanes, unsigned size);

  std::size_t end_word() const { return first_word + words.size(); }
  bool contains(uint64_t byte) const {
    return byte / 64 - first_word < words.size() && (words[byte / 64 - first_word] >> byte % 64 & 1) != 0;
  }
  /// `bitmap` covers all of LDS.
  bool meets(const uint64_t* bitmap) const;
  bool meets(const Footprint& other) const;
  unsigned lane_at(uint64_t byte) const;

  /// One bit for each KiB that it touches, wrapping after 64. Footprints whose outlines have no bit in common never
  /// meet.
  uint64_t outline = 0;
  std::size_t first_word;
  std::vector<uint64_t> words;
  LaneMask lanes;
  unsigned size;
  /// Set if all lanes follow one another, and so the first tells all.
  std::optional<uint32_t> gapless_from;
  /// 0 in the other lanes.
  Row offsets;
  /// For whoever keeps lists of footprints: where this one was last put, by wave and action.
  std::array<std::array<uint32_t, 4>, kMostWaves> position{};
};

/// Kernels repeat a few patterns of LDS addresses, so a footprint is seldom worked out twice.
class FootprintCache {
 public:
  const Counted<Footprint>& of(const Access& access);

 private:
  std::vector<Counted<Footprint>> table_;
};

}  // namespace mxv::sanitizer
