// Each block's dot product is an exact integer. Their sums are taken in double.

#include <algorithm>
#include <numeric>

#include "reference/detail/block_verdicts.hpp"
#include "reference/detail/dot_tile.hpp"
#include "reference/detail/gemm_methods.hpp"
#include "reference/detail/integer_codes.hpp"
#include "support/cpu_path.hpp"

namespace mxv::reference::detail {
namespace {

constexpr CodeTable kMagnitudes = [] {
  CodeTable table{};
  for (std::size_t code = 0; code < table.size(); ++code) table[code] = kIntegerOf[code % kE2m1Sign];
  return table;
}();

/// What A gives to one block of one row.
struct RowBlock {
  double unit;
  std::int32_t excess;  ///< See DotKernel::panel_bias.
};

/// The sums are read and written once for this many blocks. Past the end of K, the units are 0.
constexpr std::size_t kBlocksAtOnce = 4;

std::size_t padded_blocks(std::size_t blocks) { return (blocks + kBlocksAtOnce - 1) / kBlocksAtOnce * kBlocksAtOnce; }

void add_blocks(const Tile* __restrict dots, const Tile* __restrict magnitudes, const RowBlock* __restrict rows,
                const double* __restrict col_units, RowSums* __restrict sums) {
// Every product is exact, so fusing it with the addition changes no bit.
#if defined(__clang__)
#pragma clang fp contract(on)
#endif
  for (std::size_t row = 0; row < kTileRows; ++row) {
    for (std::size_t col = 0; col < kTileCols; ++col) {
#pragma GCC unroll 4
      for (std::size_t block = 0; block < kBlocksAtOnce; ++block) {
        const RowBlock& own = rows[block * kTileRows + row];
        const double unit = own.unit * col_units[block * kTileCols + col];
        sums[row].sum[col] += (dots[block].dot[row][col] - own.excess) * unit;
        sums[row].magnitude[col] += magnitudes[block].dot[row][col] * unit;
      }
    }
  }
}

class BlockMultiplier {
 public:
  BlockMultiplier(QuantizedView a, const GemmOptions& options)
      : a_(a),
        first_table_(std::max(a.rows(), kTileCols), a.scale.cols()),
        options_(options),
        signed_(unpack_rows(a.data, first_table_.view().row_range(0, a.rows()), &kIntegerOf)),
        unsigned_(unpack_rows(a.data, first_table_.view().row_range(0, a.rows()), &kMagnitudes)),
        row_blocks_(signed_.rows() / kTileRows, padded_blocks(a.scale.cols()) * kTileRows) {
    for (std::size_t row = 0; row < a.rows(); ++row) {
      for (std::size_t block = 0; block < a.scale.cols(); ++block) {
        const std::int8_t* integers = &signed_(row, block * kBlockSize);
        row_blocks_(row / kTileRows, block * kTileRows + row % kTileRows) = {
            decode_e8m0(a.scale(row, block)) / 2,
            std::accumulate(integers, integers + kBlockSize, 0) * kernel_.panel_bias};
      }
    }
  }

  void multiply(QuantizedView panel, std::size_t first_col, ExactProduct& product) const {
    const BlockRows b(panel);
    const auto choices = first_table_.view().row_range(0, panel.rows());
    const CodeTable biased = code_table(0, kernel_.panel_bias);
    const auto b_signed = unpack_panel(panel.data, choices, &biased);
    const auto b_unsigned = unpack_panel(panel.data, choices, &kMagnitudes);
    Matrix<double> col_units(padded_blocks(panel.scale.cols()), kTileCols);
    for (std::size_t col = 0; col < panel.rows(); ++col) {
      for (std::size_t block = 0; block < panel.scale.cols(); ++block)
        col_units(block, col) = decode_e8m0(panel.scale(col, block)) / 2;
    }
    const auto add = PerCpuPath<add_blocks>::select();
    const std::size_t blocks = panel.scale.cols();
    Tile dots[kBlocksAtOnce] = {};
    Tile magnitudes[kBlocksAtOnce] = {};
    for (std::size_t first_row = 0; first_row < a_.codes.rows(); first_row += kTileRows) {
      const std::size_t end_row = std::min(first_row + kTileRows, a_.codes.rows());
      for (std::size_t row = first_row; row < end_row; ++row) prefetch_outputs(product, row, first_col, panel.rows());
      RowSums sums[kTileRows] = {};
      for (std::size_t first = 0; first < blocks; first += kBlocksAtOnce) {
        for (std::size_t i = 0; i < std::min(kBlocksAtOnce, blocks - first); ++i) {
          const std::size_t k = (first + i) * kBlockSize;
          kernel_.multiply_block(&signed_(first_row, k), panel.k(), &b_signed(k / kQuad, 0), dots[i]);
          kernel_.multiply_block(&unsigned_(first_row, k), panel.k(), &b_unsigned(k / kQuad, 0), magnitudes[i]);
        }
        add(dots, magnitudes, &row_blocks_(first_row / kTileRows, first * kTileRows), &col_units(first, 0), sums);
      }
      for (std::size_t row = first_row; row < end_row; ++row) {
        store_verdicts(sums[row - first_row], a_, row, b, first_col, options_, product);
      }
    }
  }

 private:
  const DotKernel& kernel_ = dot_kernel();
  BlockRows a_;
  Matrix<std::uint8_t> first_table_;  ///< Makes every block choose the first table, which is the only one.
  GemmOptions options_;
  Matrix<std::int8_t> signed_;
  Matrix<std::int8_t> unsigned_;
  Matrix<RowBlock> row_blocks_;  ///< For each tile of rows, block by block.
};

}  // namespace

void multiply_by_blocks(QuantizedView a, QuantizedView b, const GemmOptions& options, ExactProduct& product) {
  const BlockMultiplier multiplier(a, options);
  for_each_panel(b.rows(), options.threads, [&](std::size_t first, std::size_t count) {
    multiplier.multiply({b.data.row_range(first, count), b.scale.row_range(first, count)}, first, product);
  });
}

}  // namespace mxv::reference::detail
