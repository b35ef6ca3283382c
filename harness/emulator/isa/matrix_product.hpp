// The sums of a matrix instruction in any format, once its operands are doubles.
#pragma once

#include <cstring>

#include "emulator/isa/matrix_sums.hpp"
#include "emulator/registers.hpp"

namespace mxv::emulator::isa {

constexpr unsigned kMostSize = 32;
constexpr unsigned kMostDepth = 128;
/// The outputs that are summed at once: two rows of sixteen columns.
constexpr unsigned kPatchRows = 2;
constexpr unsigned kPatchColumns = 16;

/// A or B. values[k][i] is element k of row i of A, or of column i of B, scale included.
struct Factor {
  alignas(64) std::array<std::array<double, kMostSize>, kMostDepth> values;
  /// The significant bits that a value may have.
  unsigned precision;
};

/// For each row or column, a number of bits that holds each of its values as a multiple of one unit. It is 0 if one
/// is not finite, since that alone then decides the sums.
inline std::array<i32, kMostSize> widths_of(const Factor& factor, unsigned size, unsigned depth) {
  constexpr u32 kNotFinite = 0x7FF;
  constexpr unsigned kLines = 8;
  // Each dword is treated alike, and only the high ones count.
  using Dwords = u32 __attribute__((vector_size(kLines * sizeof(double))));
  std::array<i32, kMostSize> widths{};
  for (unsigned first = 0; first < size; first += kLines) {
    Dwords most{};
    Dwords least = ~most;
    for (unsigned k = 0; k < depth; ++k) {
      Dwords bits;
      std::memcpy(&bits, &factor.values[k][first], sizeof bits);
      bits &= 0x7FFFFFFF;
      most = bits > most ? bits : most;
      // One less than a zero is the greatest, so zeros do not count.
      least = bits - 1 < least ? bits - 1 : least;
    }
    for (unsigned line = 0; line < kLines; ++line) {
      const u32 top = most[2 * line + 1] >> 20;
      const u32 bottom = (least[2 * line + 1] + 1) >> 20;
      widths[first + line] = top == kNotFinite ? 0 : static_cast<i32>(top - bottom + factor.precision);
    }
  }
  return widths;
}

using PatchSums = std::array<std::array<double, kPatchColumns>, kPatchRows>;

/// Only for sums that are exact, which makes their order and the use of a fused multiply-add immaterial.
inline PatchSums plain_sums(const Factor& a, const Factor& b, unsigned depth, unsigned row, unsigned column) {
#if defined(__clang__)
#pragma clang fp contract(fast)
#endif
  using Eight = double __attribute__((vector_size(64)));
  const Eight minus_zero = -Eight{};
  Eight sums[kPatchRows][2]{{minus_zero, minus_zero}, {minus_zero, minus_zero}};
#pragma GCC unroll 2
  for (std::size_t k = 0; k < depth; ++k) {
    Eight right[2];
    std::memcpy(right, &b.values[k][column], sizeof right);
#pragma GCC unroll 4
    for (std::size_t each = 0; each < std::size_t{2} * kPatchRows; ++each)
      sums[each / 2][each % 2] += a.values[k][row + each / 2] * right[each % 2];
  }
  PatchSums result;
  std::memcpy(result.data(), sums, sizeof result);
  return result;
}

/// d = c + a * b, each output rounded once. The products of most rows and columns add up within a double's 53 bits, so
/// that only adding C needs care. `d` lies apart from `c`.
inline void add_product(const Factor& a, const Factor& b, unsigned size, unsigned depth, const Row* c, Row* d) {
  const std::array<i32, kMostSize> a_widths = widths_of(a, size, depth);
  const std::array<i32, kMostSize> b_widths = widths_of(b, size, depth);
  for (unsigned column = 0; column < size; column += kPatchColumns) {
    const i32 room = std::numeric_limits<double>::digits - std::countr_zero(depth) -
                     *std::max_element(&b_widths[column], &b_widths[column] + kPatchColumns);
    for (unsigned first = 0; first < size; first += kPatchRows) {
      const PatchSums sums = plain_sums(a, b, depth, first, column);
      for (unsigned row = first; row < first + kPatchRows; ++row) {
        const auto [reg, lane] = result_row(size, row);
        const auto whole_sum = [&](unsigned /*k*/, unsigned j) { return sums[row - first][j]; };
        const auto product = [&](unsigned k, unsigned j) { return a.values[k][row] * b.values[k][column + j]; };
        if (a_widths[row] <= room) {
          add_terms<kPatchColumns, 1>(1, whole_sum, &c[reg][lane + column], &d[reg][lane + column]);
        } else {
          add_terms<kPatchColumns, kMostDepth>(depth, product, &c[reg][lane + column], &d[reg][lane + column]);
        }
      }
    }
  }
}

}  // namespace mxv::emulator::isa
