#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

namespace mxv::emulator {

/// An array that starts as all zeros. Untouched parts of a large one cost nothing.
template <class T>
class Zeroed {
 public:
  explicit Zeroed(std::size_t count) : values_(static_cast<T*>(std::calloc(count, sizeof(T)))) {
    if (!values_) throw std::bad_alloc();
  }

  T* data() const { return values_.get(); }

 private:
  struct Free {
    void operator()(void* values) const { std::free(values); }
  };
  std::unique_ptr<T, Free> values_;
};

/// One bit for each byte of some memory, all clear at first.
class Bitmap {
 public:
  explicit Bitmap(uint64_t bits = 0) : words_(bits / 64 + 1) {}

  uint64_t* words() { return words_.data(); }
  const uint64_t* words() const { return words_.data(); }
  bool test(uint64_t bit) const { return (words()[bit / 64] >> bit % 64 & 1) != 0; }

  void set(uint64_t first, uint64_t count) {
    for_each_word(first, count, [&](uint64_t word, uint64_t mask) { words()[word] |= mask; });
  }
  void clear(uint64_t first, uint64_t count) {
    for_each_word(first, count, [&](uint64_t word, uint64_t mask) { clear_in_word(word, mask); });
  }
  void clear_in_word(uint64_t word, uint64_t mask) {
    // Testing first leaves the pages of a sparse bitmap unwritten.
    if ((words()[word] & mask) != 0) words()[word] &= ~mask;
  }
  bool any(uint64_t first, uint64_t count) const {
    uint64_t found = 0;
    for_each_word(first, count, [&](uint64_t word, uint64_t mask) { found |= words()[word] & mask; });
    return found != 0;
  }

  /// Calls `visit(index, mask)` for each word that a range of bits touches.
  template <class Visit>
  static void for_each_word(uint64_t first, uint64_t count, Visit visit) {
    if (count == 0) return;
    constexpr uint64_t kAll = ~uint64_t{0};
    const uint64_t last = first + count - 1;
    const uint64_t head = kAll << first % 64;
    const uint64_t tail = kAll >> (63 - last % 64);
    if (first / 64 == last / 64) return visit(first / 64, head & tail);
    visit(first / 64, head);
    for (uint64_t word = first / 64 + 1; word < last / 64; ++word) visit(word, kAll);
    visit(last / 64, tail);
  }

 private:
  Zeroed<uint64_t> words_;
};

}  // namespace mxv::emulator
