#include "tools/sanitizer/shadow_memory.hpp"

#include "support/cpu_path.hpp"

namespace mxv::sanitizer {

void ShadowMemory::mark_unwritten(uint64_t offset, uint64_t size, const char* what) {
  unwritten_.what = what;
  tainted_.set(offset, size);
  if (lines_.empty()) return;
  if (size == size_) return lines_.clear();
  Bitmap::for_each_word(offset, size, [&](uint64_t word, uint64_t mask) {
    if (const auto line = lines_.find(word); line != lines_.end()) line->second.stored &= ~mask;
  });
}

void ShadowMemory::store(uint64_t offset, std::span<const uint8_t> bits, const Origin& origin, const Place& place) {
  Bitmap::for_each_word(offset, bits.size(), [&](uint64_t word, uint64_t mask) {
    uint64_t stored = 0;
    for_each_bit(mask, [&](unsigned byte) { stored |= uint64_t{bits[word * 64 + byte - offset] != 0} << byte; });
    if (stored == 0) return;
    tainted_.words()[word] |= stored;
    Line& line = lines_[word];
    line.stored |= stored;
    for_each_bit(stored, [&](unsigned byte) {
      line.bits[byte] = bits[word * 64 + byte - offset];
      line.lanes[byte] = place.lane;
    });
    line.origin = origin;
    line.store = place;
  });
}

bool ShadowMemory::meets(const Access& access) const {
  // Past this span, testing each lane is quicker than testing all that lies between them.
  constexpr uint64_t kWidestTestedWhole = 8192;
  const Hull hull = PerCpuPath<hull_of>::select()(access.offsets, access.lanes);
  const uint64_t span = hull.highest + access.size - hull.lowest;
  if (span <= kWidestTestedWhole && !tainted_.any(hull.lowest, span)) return false;
  bool found = false;
  for_each_bit(access.lanes, [&](unsigned lane) { found |= tainted_.any(access.offsets[lane], access.size); });
  return found;
}

const ShadowMemory::Line* ShadowMemory::line_storing(uint64_t offset) const {
  const auto line = lines_.find(offset / 64);
  return line != lines_.end() && (line->second.stored >> offset % 64 & 1) != 0 ? &line->second : nullptr;
}

uint64_t ShadowMemory::unwritten_in(uint64_t word) const {
  const uint64_t bits = tainted_.words()[word];
  const auto line = bits != 0 ? lines_.find(word) : lines_.end();
  return line != lines_.end() ? bits & ~line->second.stored : bits;
}

void ShadowMemory::add_bits(uint64_t offset, std::span<std::byte> bits) const {
  Bitmap::for_each_word(offset, bits.size(), [&](uint64_t word, uint64_t mask) {
    const uint64_t tainted = tainted_.words()[word] & mask;
    const auto line = tainted != 0 && any_stored() ? lines_.find(word) : lines_.end();
    const uint64_t stored = line != lines_.end() ? line->second.stored : 0;
    for_each_bit(tainted, [&](unsigned byte) {
      bits[word * 64 + byte - offset] |=
          (stored >> byte & 1) != 0 ? std::byte{line->second.bits[byte]} : std::byte{0xFF};
    });
  });
}

ShadowMemory::Byte ShadowMemory::at(uint64_t offset) const {
  if (!tainted_.test(offset)) return {};
  if (const Line* line = line_storing(offset)) {
    return {line->bits[offset % 64], true, line->origin, line->store.in_lane(line->lanes[offset % 64])};
  }
  Byte byte{0xFF, false, unwritten_};
  byte.origin.offset = offset;
  return byte;
}

}  // namespace mxv::sanitizer
