#include "tools/sanitizer/shadow_memory.hpp"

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

void ShadowMemory::store(uint64_t offset, uint8_t bits, const Origin& origin, const Place& place) {
  tainted_.set(offset, 1);
  Line& line = lines_[offset / 64];
  line.stored |= uint64_t{1} << offset % 64;
  line.bits[offset % 64] = bits;
  line.lanes[offset % 64] = place.lane;
  line.origin = origin;
  line.store = place;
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

uint8_t ShadowMemory::bits(uint64_t offset) const {
  if (!tainted_.test(offset)) return 0;
  const Line* line = line_storing(offset);
  return line != nullptr ? line->bits[offset % 64] : 0xFF;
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
