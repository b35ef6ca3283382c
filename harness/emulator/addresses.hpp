// The addresses of a whole wave's memory instruction, and what can be learnt of them in a few vector operations.
#pragma once

#include <algorithm>

#include "emulator/bitmap.hpp"
#include "emulator/registers.hpp"

namespace mxv::emulator {

/// Each lane points at `base` plus its dword of `row`. The sum wraps, so `base` may stand for a negative number.
struct Addresses {
  uint64_t base = 0;
  const Row* row = &kZeroRow;

  uint64_t operator[](unsigned lane) const { return base + (*row)[lane]; }
  uint64_t first_of(LaneMask lanes) const { return (*this)[std::countr_zero(lanes)]; }
  Addresses relative_to(uint64_t origin) const { return {base - origin, row}; }
};

/// The low dword of each address.
[[gnu::always_inline]] inline Row wrapped(Addresses addresses) {
  Row row;
  for (unsigned lane = 0; lane < kWaveSize; ++lane)
    row[lane] = static_cast<uint32_t>(addresses.base) + (*addresses.row)[lane];
  return row;
}

/// For lanes that may lie any distance apart.
using WideAddresses = std::array<uint64_t, kWaveSize>;

constexpr bool fits(uint64_t offset, unsigned size, uint64_t limit) {
  return offset <= limit && size <= limit - offset;
}

/// Whether the given lanes' dwords all lie from `least` to `least + span`.
[[gnu::always_inline]] inline bool all_between(const Row& row, LaneMask lanes, uint32_t least, uint32_t span) {
  const auto all_within = [span](auto above) __attribute__((always_inline)) {
    uint32_t outside = 0;
    for (unsigned lane = 0; lane < 16; ++lane) {
      const uint32_t farthest =
          std::max(std::max(above(0, lane), above(16, lane)), std::max(above(32, lane), above(48, lane)));
      outside |= farthest > span ? ~0U : 0;
    }
    return outside == 0;
  };
  if (lanes == kAllLanes) return all_within([&](unsigned first, unsigned lane) { return row[first + lane] - least; });
  return all_within([&](unsigned first, unsigned lane) {
    return (row[first + lane] - least) & (0U - (static_cast<uint32_t>(lanes >> first) >> lane & 1));
  });
}

/// Whether `size` bytes at each of `lanes` lie in [0, limit).
[[gnu::always_inline]] inline bool all_fit(Addresses offsets, LaneMask lanes, unsigned size, uint64_t limit) {
  // With a base below 0, the dwords must make up for it.
  const uint64_t least = static_cast<int64_t>(offsets.base) < 0 ? 0 - offsets.base : 0;
  const uint64_t lowest = offsets.base + least;
  if (least > UINT32_MAX || !fits(lowest, size, limit)) return false;
  return all_between(*offsets.row, lanes, least, std::min(UINT32_MAX - least, limit - size - lowest));
}

/// Whether each lane's dword is `step` more than the one before, with no wrapping.
[[gnu::always_inline]] inline bool is_ramp(const Row& row, uint32_t step) {
  if (row[kWaveSize - 1] != row[0] + uint64_t{step} * (kWaveSize - 1)) return false;
  uint32_t gaps = 0;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) gaps |= row[lane] - lane * step != row[0] ? ~0U : 0;
  return gaps == 0;
}

/// Calls `visit(index, mask)` for the words of a bitmap of bytes that some lanes touch, with `size` up to 64. A word
/// may come more than once, and a byte does just if several lanes touch it.
template <class Visit>
[[gnu::flatten]] void for_each_word(Addresses offsets, LaneMask lanes, unsigned size, Visit visit) {
  const Row& row = *offsets.row;
  if (lanes == kAllLanes && is_ramp(row, size)) return Bitmap::for_each_word(offsets[0], size * kWaveSize, visit);
  uint64_t word = 0;
  uint64_t mask = 0;
  const auto add = [&](uint64_t next_word, uint64_t bits) {
    if (next_word != word || (mask & bits) != 0) {
      if (mask != 0) visit(word, mask);
      word = next_word;
      mask = 0;
    }
    mask |= bits;
  };
  const uint64_t ones = ~uint64_t{0} >> (64 - size);
  const auto add_lane = [&](unsigned lane) {
    const uint64_t first = offsets[lane];
    add(first / 64, ones << first % 64);
    if (first % 64 + size > 64) [[unlikely]]
      add(first / 64 + 1, ones >> (64 - first % 64));
  };
  if (lanes != kAllLanes || row[1] - row[0] == size) {
    for_each_bit(lanes, add_lane);
  } else {
    // The results of an MFMA that are neighbours in memory lie 16 or 32 lanes apart.
    for (unsigned lane = 0; lane < 16; ++lane) {
#pragma GCC unroll 4
      for (const unsigned group : {0, 32, 16, 48}) add_lane(lane + group);
    }
  }
  if (mask != 0) visit(word, mask);
}

/// The least and the greatest address of some lanes.
struct Hull {
  uint64_t lowest;
  uint64_t highest;
};

inline Hull hull_of(Addresses addresses, LaneMask lanes) {
  Row row;
  row.fill((*addresses.row)[std::countr_zero(lanes)]);
  merge(row, *addresses.row, lanes);
  uint32_t least = UINT32_MAX;
  uint32_t most = 0;
  for (const uint32_t value : row) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
  return {addresses.base + least, addresses.base + most};
}

}  // namespace mxv::emulator
