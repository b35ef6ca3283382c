#include "tools/sanitizer/footprint.hpp"

#include "emulator/bitmap.hpp"
#include "support/cpu_path.hpp"

namespace mxv::sanitizer {
namespace {

constexpr unsigned kTableBits = 12;

bool any_common(const uint64_t* first, const uint64_t* second, std::size_t count) {
  uint64_t common = 0;
  for (std::size_t word = 0; word < count; ++word) common |= first[word] & second[word];
  return common != 0;
}

const Counted<Footprint>& find_or_add(Counted<Footprint>* table, const Access& access) {
  const bool gapless = access.lanes == kAllLanes && is_ramp(*access.offsets.row, access.size);
  Row offsets = wrapped(access.offsets);
  if (access.lanes != kAllLanes) merge(offsets, kZeroRow, ~access.lanes);
  const auto sampled = [&](unsigned lane) { return has_lane(access.lanes, lane) ? access.offsets[lane] : 0; };
  constexpr uint64_t kMixer = 0x9E3779B97F4A7C15;
  const uint64_t sample = sampled(0) ^ sampled(1) << 16 ^ sampled(21) << 32 ^ sampled(63) << 46;
  const std::size_t home = (sample * kMixer + access.lanes + access.size) * kMixer >> (64 - kTableBits);
  for (const std::size_t slot : {home, home ^ 1}) {
    const Counted<Footprint>& known = table[slot];
    if (!known || known->lanes != access.lanes || known->size != access.size) continue;
    if (gapless && known->gapless_from == access.offsets[0]) return known;
    uint32_t differences = 0;
    for (unsigned lane = 0; lane < kWaveSize; ++lane) differences |= known->offsets[lane] != offsets[lane] ? ~0U : 0;
    if (differences == 0) return known;
  }
  if (table[home]) table[home ^ 1] = std::move(table[home]);
  return table[home] = Counted(Footprint(offsets, access.lanes, access.size));
}

}  // namespace

Footprint::Footprint(const Row& offsets, LaneMask lanes, unsigned size) : lanes(lanes), size(size), offsets(offsets) {
  const Hull hull = hull_of({0, &offsets}, lanes);
  first_word = hull.lowest / 64;
  if (lanes == kAllLanes && is_ramp(offsets, size)) gapless_from = offsets[0];
  words.resize((hull.highest + size + 63) / 64 - first_word);
  for_each_bit(lanes, [&](unsigned lane) {
    Bitmap::for_each_word(offsets[lane], size, [&](uint64_t word, uint64_t mask) {
      words[word - first_word] |= mask;
      outline |= uint64_t{1} << word / 16 % 64;
    });
  });
}

bool Footprint::meets(const uint64_t* bitmap) const {
  return PerCpuPath<any_common>::select()(words.data(), bitmap + first_word, words.size());
}

bool Footprint::meets(const Footprint& other) const {
  const std::size_t first = std::max(first_word, other.first_word);
  const std::size_t end = std::min(end_word(), other.end_word());
  return first < end && any_common(&words[first - first_word], &other.words[first - other.first_word], end - first);
}

unsigned Footprint::lane_at(uint64_t byte) const {
  unsigned lane = 0;
  while (lane + 1 < kWaveSize && (!has_lane(lanes, lane) || byte - offsets[lane] >= size)) ++lane;
  return lane;
}

const Counted<Footprint>& FootprintCache::of(const Access& access) {
  if (table_.empty()) table_.resize(std::size_t{1} << kTableBits);
  return PerCpuPath<find_or_add>::select()(table_.data(), access);
}

}  // namespace mxv::sanitizer
