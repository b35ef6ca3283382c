#pragma once

#include <vector>

#include "tools/sanitizer/counted.hpp"
#include "tools/sanitizer/counters.hpp"

namespace mxv::sanitizer {

/// The LDS bytes that a whole wave's access touches, as a slice of a bitmap.
class Footprint {
 public:
  /// What footprints share if they differ only by a whole number of the bitmap's words.
  struct Pattern {
    Pattern(const Access& access, uint32_t origin);

    bool is_of(const Access& access, uint32_t origin) const;
    bool operator==(const Pattern&) const = default;

    LaneMask lanes;
    unsigned size;
    /// The words before the one in which its first lane starts.
    uint32_t words_before;
    std::vector<uint64_t> words;
    /// From the start of that word; 0 in the other lanes.
    Row offsets;
    uint64_t hash = 0;
  };

  Footprint() = default;
  /// `origin` is the start of the word in which the first lane starts.
  Footprint(Counted<Pattern> pattern, uint32_t origin, std::size_t lds_bytes);

  /// A cache may have made equal patterns twice, and no finding may depend on that.
  bool operator==(const Footprint& other) const {
    return first_word_ == other.first_word_ && (pattern_ == other.pattern_ || *pattern_ == *other.pattern_);
  }

  uint64_t hash() const { return pattern_->hash + first_word_; }
  /// One bit for each 64th of LDS from its first byte to its last. Footprints meet only if their outlines do.
  uint64_t outline() const { return outline_; }
  bool contains(uint64_t byte) const;
  bool meets(const Footprint& other) const;
  unsigned lane_at(uint64_t byte) const;

  /// Tells whether a footprint is that of an access, lane for lane.
  using Test = bool (*)(const Footprint&, const Access&);
  static Test test_of_access();

  // A bitmap covers all of LDS.
  bool meets(const uint64_t* bitmap) const;
  void set_in(uint64_t* bitmap) const;
  void clear_in(uint64_t* bitmap) const;

 private:
  static bool is_of(const Footprint& footprint, const Access& access);
  uint64_t origin() const { return uint64_t{first_word_ + pattern_->words_before} * 64; }

  Counted<Pattern> pattern_;
  uint64_t outline_ = 0;
  uint32_t first_word_ = 0;
};

/// Kernels repeat a few patterns of LDS addresses, so one is seldom worked out twice.
class FootprintCache {
 public:
  Footprint of(const Access& access, std::size_t lds_bytes) {
    const auto origin = static_cast<uint32_t>(access.offsets.first_of(access.lanes) / 64 * 64);
    return {find_(table_.data(), access, origin), origin, lds_bytes};
  }

 private:
  using Find = const Counted<Footprint::Pattern>& (*)(Counted<Footprint::Pattern>*, const Access&, uint32_t);
  static constexpr unsigned kTableBits = 11;
  static const Counted<Footprint::Pattern>& find_or_add(Counted<Footprint::Pattern>* table, const Access& access,
                                                        uint32_t origin);
  static Find finder();

  Find find_ = finder();
  std::vector<Counted<Footprint::Pattern>> table_{std::size_t{1} << kTableBits};
};

}  // namespace mxv::sanitizer
