// A wave's share of C, and the loop along K that fills it from global memory.
#pragma once

#include "kernels/gfx950/tile/operands.hpp"

namespace mxv::gfx950 {

using Sums = Vector<float, 4>;  ///< Four neighbouring columns of one row.

constexpr int kWaveColumns = Weights::kGroups * kGroupRows;

MXV_INLINE void store_sums(float* address, Sums sums) { *reinterpret_cast<Sums*>(address) = sums; }

MXV_INLINE void store_sums(__bf16* address, Sums sums) {
  using Rounded = Vector<__bf16, 4>;
  *reinterpret_cast<Rounded*>(address) = __builtin_convertvector(sums, Rounded);
}

/// `RowGroups` times 16 rows by 32 columns.
template <int RowGroups>
struct Accumulator {
  Sums sums[RowGroups][Weights::kGroups] = {};

  MXV_INLINE void add_product(const Fragments<RowGroups>& a, const Fragments<2>& b) {
    add_fragment_product<0, 0>(a, b);
    add_fragment_product<0, 1>(a, b);
    if constexpr (RowGroups == 2) {
      add_fragment_product<1, 0>(a, b);
      add_fragment_product<1, 1>(a, b);
    }
  }

  /// Writes what lies inside the row-major [m, n] matrix `out`, as float32 or rounded to bf16.
  template <class Element>
  MXV_INLINE void store(Element* out, int first_row, int first_column, int m, int n) const {
    for (int row_group = 0; row_group < RowGroups; ++row_group) {
      const int row = first_row + row_group * kGroupRows + lane_row();
      if (row >= m) break;
      Element* out_row = out + span(row, n);
      for (int column_group = 0; column_group < Weights::kGroups; ++column_group) {
        const int column = first_column + column_group * kGroupRows;
        if (column < n) store_sums(out_row + column + 4 * lane_block(), sums[row_group][column_group]);
      }
    }
  }

 private:
  MXV_INLINE static Vector<int, 8> mfma_operand(Chunk codes) {
    const auto words = __builtin_bit_cast(Vector<int, 4>, codes);
    return __builtin_shufflevector(words, words, 0, 1, 2, 3, -1, -1, -1, -1);
  }

  // B goes first. The MFMA then yields the transpose, whose four values in a lane are one store into a row of C.
  template <int Row, int Column>
  MXV_INLINE void add_fragment_product(const Fragments<RowGroups>& a, const Fragments<2>& b) {
    constexpr int kE2m1 = 4;
    sums[Row][Column] = __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(mfma_operand(b.codes[Column]),
                                                                         mfma_operand(a.codes[Row]), sums[Row][Column],
                                                                         kE2m1, kE2m1, Column, b.scales, Row, a.scales);
    // An MFMA reads all 64 lanes, yet clang 22 will sink it, and what feeds it, into the branch that guards a store.
    // Tying the result down also frees the operands' registers in time for the next loads.
    asm volatile("" : "+v"(sums[Row][Column]));
  }
};

struct BlockRange {
  int first;
  int end;
};

/// The product of `a` and `b` over a range of K that is not empty. Two slabs are in flight, and each is loaded again
/// as soon as its registers are free, so that its latency hides behind the other's arithmetic.
template <class Rows>
MXV_INLINE Accumulator<Rows::kGroups> multiply(const Rows& a, const Weights& b, BlockRange range) {
  struct Slab {
    decltype(a.load(0)) a;
    Fragments<2> b;
  };
  const auto load = [&](int slab) {
    const int block = block_to_load(slab, range.end);
    const Slab loaded = {a.load(block), b.load(block)};
    __builtin_amdgcn_sched_barrier(0);  // Left alone, the scheduler delays loads to save registers.
    return loaded;
  };

  Accumulator<Rows::kGroups> product;
  int step = range.first;
  Slab even = load(step);
  Slab odd = load(step + kSlabBlocks);
  while (step + kStepBlocks < range.end) {
    step += kStepBlocks;
    product.add_product(Rows::fragments(even.a), even.b);
    even = load(step);
    product.add_product(Rows::fragments(odd.a), odd.b);
    odd = load(step + kSlabBlocks);
  }
  product.add_product(mute_spare_blocks(Rows::fragments(even.a), step, range.end), even.b);
  product.add_product(mute_spare_blocks(Rows::fragments(odd.a), step + kSlabBlocks, range.end), odd.b);
  return product;
}

}  // namespace mxv::gfx950
