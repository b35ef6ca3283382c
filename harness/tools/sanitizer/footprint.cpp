#include "tools/sanitizer/footprint.hpp"

#include <string_view>

#include "support/cpu_path.hpp"

namespace mxv::sanitizer {
namespace {

bool any_common(const uint64_t* first, const uint64_t* second, std::size_t count) {
  uint64_t common = 0;
  for (std::size_t word = 0; word < count; ++word) common |= first[word] & second[word];
  return common != 0;
}

Row offsets_from(uint32_t origin, const Access& access) {
  Row offsets = wrapped(access.offsets.relative_to(origin));
  if (access.lanes != kAllLanes) merge(offsets, kZeroRow, ~access.lanes);
  return offsets;
}

}  // namespace

Footprint::Pattern::Pattern(const Access& access, uint32_t origin)
    : lanes(access.lanes), size(access.size), offsets(offsets_from(origin, access)) {
  const Hull hull = hull_of(access.offsets, lanes);
  const uint64_t first_word = hull.lowest / 64;
  words_before = static_cast<uint32_t>(origin / 64 - first_word);
  words.resize((hull.highest + size + 63) / 64 - first_word);
  for_each_word(access.offsets, lanes, size, [&](uint64_t word, uint64_t mask) { words[word - first_word] |= mask; });
  hash = std::hash<std::string_view>()({reinterpret_cast<const char*>(offsets.data()), sizeof offsets});
}

bool Footprint::Pattern::is_of(const Access& access, uint32_t origin) const {
  if (lanes != access.lanes || size != access.size) return false;
  const Row others = offsets_from(origin, access);
  uint32_t differences = 0;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) differences |= offsets[lane] ^ others[lane];
  return differences == 0;
}

bool Footprint::is_of(const Footprint& footprint, const Access& access) {
  return footprint.pattern_->is_of(access, footprint.origin());
}

Footprint::Test Footprint::test_of_access() { return PerCpuPath<is_of>::select(); }

Footprint::Footprint(Counted<Pattern> pattern, uint32_t origin, std::size_t lds_bytes)
    : pattern_(std::move(pattern)), first_word_(origin / 64 - pattern_->words_before) {
  const int shift = std::bit_width((lds_bytes - 1) / 64 / 64);
  const std::size_t last_word = first_word_ + pattern_->words.size() - 1;
  outline_ = ~uint64_t{0} << (first_word_ >> shift) & ~uint64_t{0} >> (63 - (last_word >> shift));
}

bool Footprint::contains(uint64_t byte) const {
  const uint64_t word = byte / 64 - first_word_;
  return word < pattern_->words.size() && (pattern_->words[word] >> byte % 64 & 1) != 0;
}

bool Footprint::meets(const Footprint& other) const {
  const std::vector<uint64_t>& own = pattern_->words;
  const std::vector<uint64_t>& theirs = other.pattern_->words;
  const std::size_t first = std::max(first_word_, other.first_word_);
  const std::size_t end = std::min(first_word_ + own.size(), other.first_word_ + theirs.size());
  return first < end && any_common(&own[first - first_word_], &theirs[first - other.first_word_], end - first);
}

unsigned Footprint::lane_at(uint64_t byte) const {
  const auto from_origin = static_cast<uint32_t>(byte - origin());
  const auto holds = [&](unsigned lane) {
    return has_lane(pattern_->lanes, lane) && from_origin - pattern_->offsets[lane] < pattern_->size;
  };
  unsigned lane = 0;
  while (lane + 1 < kWaveSize && !holds(lane)) ++lane;
  return lane;
}

bool Footprint::meets(const uint64_t* bitmap) const {
  return any_common(pattern_->words.data(), bitmap + first_word_, pattern_->words.size());
}

void Footprint::set_in(uint64_t* bitmap) const {
  uint64_t* __restrict word = bitmap + first_word_;
  for (const uint64_t bits : pattern_->words) *word++ |= bits;
}

void Footprint::clear_in(uint64_t* bitmap) const {
  uint64_t* __restrict word = bitmap + first_word_;
  for (const uint64_t bits : pattern_->words) *word++ &= ~bits;
}

const Counted<Footprint::Pattern>& FootprintCache::find_or_add(Counted<Footprint::Pattern>* table, const Access& access,
                                                               uint32_t origin) {
  const Addresses from_origin = access.offsets.relative_to(origin);
  const auto sampled = [&](unsigned lane) { return has_lane(access.lanes, lane) ? from_origin[lane] : 0; };
  constexpr uint64_t kMixer = 0x9E3779B97F4A7C15;
  const uint64_t sample = sampled(0) + (sampled(1) << 16) + (sampled(21) << 32) + (sampled(63) << 46);
  const std::size_t home = (sample * kMixer + access.lanes + access.size) * kMixer >> (64 - kTableBits);
  for (const std::size_t slot : {home, home ^ 1}) {
    if (table[slot] && table[slot]->is_of(access, origin)) return table[slot];
  }
  if (table[home]) table[home ^ 1] = std::move(table[home]);
  return table[home] = Counted(Footprint::Pattern(access, origin));
}

FootprintCache::Find FootprintCache::finder() { return PerCpuPath<find_or_add>::select(); }

}  // namespace mxv::sanitizer
