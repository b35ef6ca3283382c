#include "tools/usage/byte_set.hpp"

#include <algorithm>
#include <bit>

#include "emulator/bitmap.hpp"

namespace mxv::usage {

std::optional<uint64_t> first_common(const Ranges& first, const Ranges& second) {
  for (auto a = first.begin(), b = second.begin(); a != first.end() && b != second.end(); ++(a->end < b->end ? a : b)) {
    if (a->first < b->end && b->first < a->end) return std::max(a->first, b->first);
  }
  return std::nullopt;
}

void append(Ranges& ranges, uint64_t word, uint64_t bits) {
  // Adding the lowest bit of a run of ones carries through it.
  for (; bits != 0; bits &= bits + (bits & (0 - bits))) {
    const uint64_t first = word * 64 + std::countr_zero(bits);
    if (ranges.empty() || ranges.back().end != first) ranges.push_back({first, first});
    ranges.back().end += std::countr_one(bits >> std::countr_zero(bits));
  }
}

Ranges without(const Ranges& all, const Ranges& part) {
  Ranges rest;
  auto hole = part.begin();
  for (Range range : all) {
    for (; hole != part.end() && hole->first < range.end; range.first = hole++->end) {
      if (range.first < hole->first) rest.push_back({range.first, hole->first});
    }
    if (range.first < range.end) rest.push_back(range);
  }
  return rest;
}

void ByteSet::add(uint64_t offset, uint64_t size) {
  emulator::Bitmap::for_each_word(offset, size, [&](uint64_t word, uint64_t mask) { add_in_word(word, mask); });
}

void ByteSet::add_in_word(uint64_t word, uint64_t mask) {
  auto& [number, page] = recent_[word / kPageWords % recent_.size()];
  if (page == nullptr || number != word / kPageWords) page = &pages_[number = word / kPageWords];
  (*page)[word % kPageWords] |= mask;
}

void ByteSet::add(const ByteSet& other) {
  for (const auto& [number, words] : other.pages_) {
    Page& page = pages_[number];
    for (std::size_t word = 0; word < kPageWords; ++word) page[word] |= words[word];
  }
}

Ranges ByteSet::ranges() const {
  Ranges ranges;
  for (const auto& [number, words] : pages_) {
    for (std::size_t word = 0; word < kPageWords; ++word) append(ranges, number * kPageWords + word, words[word]);
  }
  return ranges;
}

}  // namespace mxv::usage
