// What the general and the FP4 matrix instructions share.
#pragma once

#include <array>

#include "emulator/isa/floats.hpp"

namespace mxv::emulator::isa {

/// Where the 16x16 and 32x32 instructions keep row `row` of C and D: its columns are consecutive lanes.
struct ResultRow {
  unsigned reg;
  unsigned lane;
};

constexpr ResultRow result_row(unsigned size, unsigned row) {
  return size == 16 ? ResultRow{row % 4, row / 4 * 16} : ResultRow{row / 8 * 4 + row % 4, row / 4 % 2 * 32};
}

constexpr u32 kQuietNan = 0x7FC00000;

/// Which NaN comes out of the host's arithmetic depends on the CPU path, so all become one.
inline u32 canonical(float value) { return std::isnan(value) ? kQuietNan : to_bits(value); }

/// Only the instructions on f32 inputs obey MODE's denormal bits. `keeps` is one of those bits.
inline float flushed_unless(u32 mode, u32 keeps, float value) { return (mode & keeps) != 0 ? value : flushed(value); }

inline double scale_factor(u32 byte) {
  return byte == 255 ? std::numeric_limits<double>::quiet_NaN() : power_of_two(static_cast<int>(byte) - 127);
}

/// d[j] = c[j] + term(0, j) + ... + term(count - 1, j), rounded once. Each term must be exact in double. The sum
/// nearly always is too; where what it lost could change the rounding, it is redone.
template <unsigned Columns, unsigned MostTerms, class Term>
void add_terms(unsigned count, Term term, const u32* c, u32* d) {
  std::array<double, Columns> sums;
  std::array<double, Columns> lost{};
  for (unsigned j = 0; j < Columns; ++j) sums[j] = to_float(c[j]);
  for (unsigned k = 0; k < count; ++k) {
    for (unsigned j = 0; j < Columns; ++j) {
      const double next = term(k, j);
      const double sum = sums[j] + next;
      lost[j] += std::abs(sum - sums[j] - next) + std::abs(sum - next - sums[j]);
      sums[j] = sum;
    }
  }
  u64 any_lost = 0;
  for (unsigned j = 0; j < Columns; ++j) any_lost |= to_bits(lost[j]);
  std::array<u32, Columns> rounded;
  for (unsigned j = 0; j < Columns; ++j) rounded[j] = canonical(static_cast<float>(sums[j]));
  std::ranges::copy(rounded, d);
  for (unsigned j = 0; any_lost != 0 && j < Columns; ++j) {
    if (!(lost[j] > 0)) continue;
    const double doubt = 2 * lost[j] + std::abs(sums[j]) * 0x1p-50;
    if (to_bits(static_cast<float>(sums[j] - doubt)) == to_bits(static_cast<float>(sums[j] + doubt))) continue;
    std::array<double, MostTerms + 1> terms{to_float(c[j])};
    for (unsigned k = 0; k < count; ++k) terms[k + 1] = term(k, j);
    d[j] = canonical(exact_sum({terms.data(), count + 1}));
  }
}

}  // namespace mxv::emulator::isa
