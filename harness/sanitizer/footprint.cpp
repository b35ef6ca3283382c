#include "sanitizer/footprint.hpp"

#include "emulator/bitmap.hpp"

namespace mxv::sanitizer {
namespace {

constexpr unsigned table_bits = 12;

bool any_common(const uint64_t* first, const uint64_t* second, size_t count) {
  uint64_t common = 0;
  for (size_t word = 0; word < count; ++word) common |= first[word] & second[word];
  return common != 0;
}

}  // namespace

Footprint::Footprint(const Row& offsets, LaneMask lanes, unsigned size) : lanes(lanes), size(size), offsets(offsets) {
  const Hull hull = hull_of({0, &offsets}, lanes);
  first_word = hull.lowest / 64;
  words.resize((hull.highest + size + 63) / 64 - first_word);
  for_each_bit(lanes, [&](unsigned lane) {
    Bitmap::for_each_word(offsets[lane], size, [&](uint64_t word, uint64_t mask) { words[word - first_word] |= mask; });
  });
}

bool Footprint::meets(const uint64_t* bitmap) const {
  return any_common(words.data(), bitmap + first_word, words.size());
}

bool Footprint::meets(const Footprint& other) const {
  const size_t first = std::max(first_word, other.first_word);
  const size_t end = std::min(end_word(), other.end_word());
  return first < end && any_common(&words[first - first_word], &other.words[first - other.first_word], end - first);
}

unsigned Footprint::lane_at(uint64_t byte) const {
  unsigned lane = 0;
  while (lane + 1 < wave_size && (!has_lane(lanes, lane) || byte - offsets[lane] >= size)) ++lane;
  return lane;
}

const std::shared_ptr<Footprint>& FootprintCache::of(const Access& access) {
  if (table_.empty()) table_.resize(size_t{1} << table_bits);
  Row offsets{};
  Row all;
  for (unsigned lane = 0; lane < wave_size; ++lane) all[lane] = static_cast<uint32_t>(access.offsets[lane]);
  merge(offsets, all, access.lanes);
  constexpr uint64_t mixer = 0x9E3779B97F4A7C15;
  const uint64_t sample =
      offsets[0] ^ offsets[1] << 16 ^ uint64_t { offsets[21] } << 32 ^ uint64_t { offsets[63] } << 46;
  const size_t home = (sample * mixer + access.lanes + access.size) * mixer >> (64 - table_bits);
  for (const size_t slot : {home, home ^ 1}) {
    const std::shared_ptr<Footprint>& known = table_[slot];
    if (known && known->lanes == access.lanes && known->size == access.size && known->offsets == offsets) return known;
  }
  if (table_[home]) table_[home ^ 1] = std::move(table_[home]);
  return table_[home] = std::make_shared<Footprint>(offsets, access.lanes, access.size);
}

}  // namespace mxv::sanitizer
