// Where a lane finds its part of each operand.
// An operand has `load(block)`, which only issues loads, and `fragments(loaded)`, which first needs their data.
#pragma once

#include "kernels/gfx950/tile/quantize.hpp"

namespace mxv::gfx950 {

/// `aiter_e8m0_shuffle`: tiles of 32 rows by 8 blocks, in which rows r and r + 16 are neighbouring bytes.
class ScaleLayout {
 public:
  constexpr explicit ScaleLayout(int k) : padded_blocks_((blocks_in(k) + 7) & ~7) {}

  constexpr size_t bytes(int rows) const { return span(divide_up(rows, 256), padded_blocks_) * 256; }
  constexpr size_t row_offset(unsigned row) const {
    return span(row / 32 * 32, padded_blocks_) + (row % 16 * 4 + row / 16 % 2);
  }
  static constexpr unsigned block_offset(unsigned block) {
    return block / 8 * 256 + block % 4 * 64 + block / 4 % 2 * 2;
  }

 private:
  int padded_blocks_;
};

/// 16 rows of A, quantised on the way.
class Bf16Rows {
 public:
  static constexpr int kGroups = 1;

  MXV_INLINE Bf16Rows(const void* a, int first_row, int m, int k)
      : row_(static_cast<const Bf16Block*>(a) + span(row_to_load(first_row + lane_row(), m), blocks_in(k))) {}

  MXV_INLINE Bf16Block load(unsigned block) const { return row_[block]; }
  MXV_INLINE static Fragments<1> fragments(const Bf16Block& loaded) { return quantize_block(loaded); }

 private:
  const Bf16Block* row_;
};

/// 32 rows of codes with shuffled scales, from a multiple of 32 on. The codes lie in tiles of `TileRows` rows by one
/// block: 1 is row-major, and 16 is `aiter_weight_16x16`.
template <int TileRows>
class Fp4Rows {
 public:
  static constexpr int kGroups = 2;

  MXV_INLINE Fp4Rows(const void* codes, const void* scales, int first_row, int rows, int k)
      : scales_(static_cast<const Byte*>(scales) + ScaleLayout(k).row_offset(first_row + lane_row())) {
    for (int group = 0; group < kGroups; ++group) {
      const unsigned row = row_to_load(first_row + group * kGroupRows + lane_row(), rows);
      codes_[group] = static_cast<const Chunk*>(codes) + span(row - row % TileRows, blocks_in(k)) + row % TileRows;
    }
  }

  MXV_INLINE const Chunk* codes_at(int group, unsigned block) const { return codes_[group] + block * TileRows; }
  MXV_INLINE const ScalePair* scales_at(unsigned block) const {
    return reinterpret_cast<const ScalePair*>(scales_ + ScaleLayout::block_offset(block));
  }

  MXV_INLINE Fragments<2> load(unsigned block) const {
    return {{*codes_at(0, block), *codes_at(1, block)}, *scales_at(block)};
  }
  MXV_INLINE static Fragments<2> fragments(const Fragments<2>& loaded) { return loaded; }

 private:
  const Byte* scales_;
  const Chunk* codes_[kGroups];
};

using QuantizedRows = Fp4Rows<1>;
using Weights = Fp4Rows<16>;

}  // namespace mxv::gfx950
