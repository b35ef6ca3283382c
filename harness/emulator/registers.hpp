#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

namespace mxv::emulator {

constexpr unsigned kWaveSize = 64;

/// One bit for each lane.
using LaneMask = uint64_t;
constexpr LaneMask kAllLanes = ~LaneMask{0};

constexpr bool has_lane(LaneMask lanes, unsigned lane) { return (lanes >> lane & 1) != 0; }

/// Calls `visit` with the number of each set bit, lowest first.
template <class Visit>
void for_each_bit(uint64_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<unsigned>(std::countr_zero(bits)));
}

/// One vector register. A wider value takes consecutive rows, low dword first.
struct alignas(64) Row : std::array<uint32_t, kWaveSize> {};

inline constexpr Row kZeroRow{};

/// As many lanes as the widest CPU path has. A load of them would have to wait for narrower stores to reach the cache.
using Sixteen = uint32_t __attribute__((vector_size(64)));

/// Sets each of the sixteen lanes from `first` on to all ones if it is among `lanes`, and to zero if not.
[[gnu::always_inline]] inline void expand_lanes(LaneMask lanes, unsigned first, Sixteen& expanded) {
  // A test of each lane's own bit needs no shifts by lane, which only the wider CPU paths have.
  constexpr Sixteen kBits{1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
  expanded = reinterpret_cast<Sixteen>((kBits & static_cast<uint32_t>(lanes >> first)) == kBits);
}

/// Copies the given lanes of `from`.
inline void merge(Row& to, const Row& from, LaneMask lanes) {
  if (lanes == kAllLanes) {
    to = from;
    return;
  }
#pragma GCC unroll 4
  for (unsigned first = 0; first < kWaveSize; first += 16) {
    Sixteen take;
    Sixteen old;
    Sixteen fresh;
    expand_lanes(lanes, first, take);
    std::memcpy(&old, &to[first], sizeof old);
    std::memcpy(&fresh, &from[first], sizeof fresh);
    old = (old & ~take) | (fresh & take);
    std::memcpy(&to[first], &old, sizeof old);
  }
}

/// Whether `holds` does for the dword of each lane.
template <class Test>
[[gnu::always_inline]] inline bool all_lanes(const Row& row, Test holds) {
  uint32_t fails = 0;
  for (const uint32_t value : row) fails |= holds(value) ? 0 : ~0U;
  return fails == 0;
}

/// The top bit of each lane.
inline LaneMask to_mask(const Row& flags) {
  LaneMask mask = 0;
#if defined(__clang__) && defined(__x86_64__)
  // Only a vector of bools becomes the one instruction that each CPU path has for this.
  using Bools = bool __attribute__((ext_vector_type(16)));
#pragma GCC unroll 4
  for (unsigned first = 0; first < kWaveSize; first += 16) {
    Sixteen part;
    std::memcpy(&part, &flags[first], sizeof part);
    mask |= LaneMask{__builtin_bit_cast(uint16_t, __builtin_convertvector(part >> 31, Bools))} << first;
  }
#elif defined(__x86_64__)
  const auto* quads = reinterpret_cast<const __m128i*>(flags.data());
  for (unsigned lane = 0; lane < kWaveSize; lane += 16, quads += 4) {
    const __m128i bytes = _mm_packs_epi16(_mm_packs_epi32(quads[0], quads[1]), _mm_packs_epi32(quads[2], quads[3]));
    mask |= static_cast<LaneMask>(_mm_movemask_epi8(bytes)) << lane;
  }
#else
  for (unsigned lane = 0; lane < kWaveSize; ++lane) mask |= LaneMask{flags[lane] >> 31} << lane;
#endif
  return mask;
}

/// Registers of every kind share one numbering: VGPRs, AGPRs, then scalars in the order of their operand codes.
using Register = uint16_t;
namespace reg {
constexpr Register kFirstAgpr = 256;
constexpr Register kFirstScalar = 512;
constexpr Register kVcc = kFirstScalar + 106;
constexpr Register kM0 = kFirstScalar + 124;
constexpr Register kExec = kFirstScalar + 126;
constexpr Register kScc = kFirstScalar + 128;
constexpr Register kCount = kScc + 1;
/// No instruction names this pair, which always holds 0.
constexpr Register kZero = kCount + 1;
}  // namespace reg

constexpr bool is_vector(Register number) { return number < reg::kFirstScalar; }

std::string register_name(Register number);

/// The registers that an instruction touches, as the few words of a bitset that are not empty.
class RegisterUse {
 public:
  struct Word {
    uint64_t reads = 0;
    uint64_t writes = 0;
    unsigned index = 0;
  };

  void add(Register first, unsigned count, bool written);
  std::span<const Word> words() const { return {words_.data(), size_}; }
  bool reads(Register number) const { return test(number, &Word::reads); }
  bool writes(Register number) const { return test(number, &Word::writes); }

  /// `side` is &Word::reads or &Word::writes.
  template <class Visit>
  void for_each(uint64_t Word::* side, Visit visit) const {
    for (const Word& word : words()) {
      for_each_bit(word.*side, [&](unsigned bit) { visit(static_cast<Register>(word.index * 64 + bit)); });
    }
  }

 private:
  friend class RegisterSet;

  bool test(Register number, uint64_t Word::* side) const;

  std::size_t size_ = 0;
  std::array<Word, (reg::kCount + 63) / 64> words_{};
};

class RegisterSet {
 public:
  void insert(Register number) { words_[number / 64] |= uint64_t{1} << number % 64; }
  void erase(Register number) { words_[number / 64] &= ~(uint64_t{1} << number % 64); }
  bool contains(Register number) const { return (words_[number / 64] >> number % 64 & 1) != 0; }
  void assign_all(bool present) { words_.fill(present ? ~uint64_t{0} : 0); }
  /// True if any was new.
  bool add_all(const RegisterSet& other) {
    const auto before = words_;
    for (std::size_t index = 0; index < words_.size(); ++index) words_[index] |= other.words_[index];
    return words_ != before;
  }
  uint64_t word(unsigned index) const { return words_[index]; }
  void insert_in_word(unsigned index, uint64_t bits) { words_[index] |= bits; }
  void erase_in_word(unsigned index, uint64_t bits) { words_[index] &= ~bits; }

  bool touched_by(const RegisterUse& use) const {
    const auto common_in = [&](std::size_t position) {
      const RegisterUse::Word& word = use.words_[position];
      return words_[word.index] & (word.reads | word.writes);
    };
    // Few instructions have more than two words, and an unused one is empty.
    uint64_t common = common_in(0) | common_in(1);
#pragma GCC unroll 1
    for (std::size_t position = 2; position < use.size_; ++position) common |= common_in(position);
    return common != 0;
  }

 private:
  std::array<uint64_t, (reg::kCount + 63) / 64> words_{};
};

}  // namespace mxv::emulator
