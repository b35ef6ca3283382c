// Each block's dot product is an exact integer. Their sum is taken in double, with a bound on its rounding error, and
// the few outputs whose verdict that error could change go to `exact_element`.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <optional>
#include <vector>

#include "reference/detail/dot_tile.hpp"
#include "reference/detail/gemm_methods.hpp"
#include "reference/detail/integer_codes.hpp"
#include "support/cpu_path.hpp"

namespace mxv::reference::detail {
namespace {

/// The exponent of the largest power of two that divides zero: above any other, even after adding the least.
constexpr int kZeroQuantum = 1 << 12;

int quantum_of(int integer) { return integer == 0 ? kZeroQuantum : std::countr_zero(static_cast<unsigned>(integer)); }

int exponent_of(double positive) { return static_cast<int>(std::bit_cast<std::uint64_t>(positive) >> 52) - 1023; }

constexpr CodeTable kMagnitudes = [] {
  CodeTable table{};
  for (std::size_t code = 0; code < table.size(); ++code) table[code] = kIntegerOf[code % kE2m1Sign];
  return table;
}();

/// Some rows of A or B, and what the verdicts need to know of them. A quantum is the exponent of the largest power of
/// two that divides every element.
struct Rows {
  explicit Rows(QuantizedView rows)
      : codes(rows),
        one_table(rows.rows(), rows.scale.cols()),
        block_quanta(rows.rows(), rows.scale.cols()),
        quanta(rows.rows(), kZeroQuantum),
        has_nan(rows.rows()) {
    for (std::size_t row = 0; row < rows.rows(); ++row) {
      for (std::size_t block = 0; block < rows.scale.cols(); ++block) {
        int bits_used = 0;
        for (const std::uint8_t pair : rows.data.row(row).subspan(block * kBlockBytes, kBlockBytes)) {
          bits_used |= kIntegerOf[pair & 7] | kIntegerOf[pair >> 4 & 7];
        }
        block_quanta(row, block) = quantum_of(bits_used) + unit_exponent(rows.scale(row, block));
        quanta[row] = std::min(quanta[row], block_quanta(row, block));
        if (rows.scale(row, block) == kE8m0Nan) has_nan[row] = true;
      }
    }
  }

  QuantizedView codes;
  Matrix<std::uint8_t> one_table;  ///< Makes every block choose the first table.
  Matrix<int> block_quanta;
  std::vector<int> quanta;
  std::vector<bool> has_nan;
};

/// Whether some term of the output is not a multiple of 2^exponent.
bool has_finer_term(const Rows& a, const Rows& b, std::size_t row, std::size_t col, int exponent) {
  if (a.quanta[row] + b.quanta[col] >= exponent) return false;
  for (std::size_t block = 0; block < a.block_quanta.cols(); ++block) {
    if (a.block_quanta(row, block) + b.block_quanta(col, block) >= exponent) continue;
    const int unit = unit_exponent(a.codes.scale(row, block)) + unit_exponent(b.codes.scale(col, block));
    for (std::size_t k = block * kBlockSize; k < (block + 1) * kBlockSize; ++k) {
      if (unit + quantum_of(kIntegerOf[a.codes.code(row, k)] * kIntegerOf[b.codes.code(col, k)]) < exponent)
        return true;
    }
  }
  return false;
}

/// bf16(x), if it is the same for every x within `margin` of `value`.
std::optional<Bf16> round_if_certain(double value, double margin) {
  const Bf16 below = to_bf16(value - margin);
  return below == to_bf16(value + margin) ? std::optional(below) : std::nullopt;
}

/// The verdict on one output from its E and S as added in double, unless their rounding leaves it in doubt.
std::optional<ExactElement> decide(const Rows& a, const Rows& b, std::size_t row, std::size_t col, double sum,
                                   double magnitude, const GemmOptions& options) {
  if (a.has_nan[row] || b.has_nan[col]) return kNanElement;
  if (magnitude == 0) return ExactElement{{{0}, {0}, {0}, Demand::exact}, {0, 0, 0}};

  // Our S is exact until it reaches 2^53 q, and never falls back, so it is below 2^24 q just when the true S is.
  const int top = exponent_of(magnitude) + 1;
  const bool float_exact = !has_finer_term(a, b, row, col, std::max(top - kFloatBits, kLeastFloatExponent));
  const bool double_exact = float_exact || a.quanta[row] + b.quanta[col] >= top - 53;
  if (options.keep_sums && !double_exact) return std::nullopt;

  const auto k = static_cast<double>(float_exact ? 0 : a.codes.k());
  const double relative_error = k * 0x1p-23 + options.bf16_partials * 0x1p-8;
  const double error =
      options.keep_sums ? std::fma(relative_error, magnitude, k * 0x1p-126) : relative_error * magnitude + k * 0x1p-126;
  if (magnitude + error >= 0x1p127) return std::nullopt;

  const double margin = (magnitude + error) * static_cast<double>(a.block_quanta.cols() + 4) * 0x1p-51;
  const auto nearest = round_if_certain(sum, double_exact ? 0 : margin);
  const auto lowest = error == 0 ? nearest : round_if_certain(sum - error, margin);
  const auto highest = error == 0 ? nearest : round_if_certain(sum + error, margin);
  if (!nearest || !lowest || !highest) return std::nullopt;
  return ExactElement{{*nearest, *lowest, *highest, error == 0 ? Demand::exact : Demand::bounded},
                      {sum, magnitude, error}};
}

struct alignas(64) TileSums {
  double sum[kTileRows][kTileCols];
  double magnitude[kTileRows][kTileCols];
};

/// What A gives to one block of one row.
struct RowBlock {
  double unit;
  std::int32_t excess;  ///< See DotKernel::panel_bias.
};

void add_block(const Tile& __restrict dots, const Tile& __restrict magnitudes, const RowBlock* __restrict rows,
               const double* __restrict col_units, TileSums& __restrict sums) {
  for (std::size_t row = 0; row < kTileRows; ++row) {
    for (std::size_t col = 0; col < kTileCols; ++col) {
      const double unit = rows[row].unit * col_units[col];
      sums.sum[row][col] += (dots.dot[row][col] - rows[row].excess) * unit;
      sums.magnitude[row][col] += magnitudes.dot[row][col] * unit;
    }
  }
}

class BlockMultiplier {
 public:
  BlockMultiplier(QuantizedView a, const GemmOptions& options)
      : a_(a),
        options_(options),
        signed_(unpack_rows(a.data, a_.one_table, &kIntegerOf)),
        unsigned_(unpack_rows(a.data, a_.one_table, &kMagnitudes)),
        row_blocks_(signed_.rows() / kTileRows, a.scale.cols() * kTileRows) {
    for (std::size_t row = 0; row < a.rows(); ++row) {
      for (std::size_t block = 0; block < a.scale.cols(); ++block) {
        const std::int8_t* integers = &signed_(row, block * kBlockSize);
        row_blocks_(row / kTileRows, block * kTileRows + row % kTileRows) = {
            decode_e8m0(a.scale(row, block)) / 2,
            std::accumulate(integers, integers + kBlockSize, 0) * kernel_.panel_bias};
      }
    }
  }

  /// Multiplies all of A by `panel`, whose rows are the product's columns from `first_col` on.
  void multiply(QuantizedView panel, std::size_t first_col, ExactProduct& product) const {
    const Rows b(panel);
    const CodeTable biased = code_table(0, kernel_.panel_bias);
    const auto b_signed = unpack_panel(panel.data, b.one_table, &biased);
    const auto b_unsigned = unpack_panel(panel.data, b.one_table, &kMagnitudes);
    Matrix<double> col_units(panel.scale.cols(), kTileCols);
    for (std::size_t col = 0; col < panel.rows(); ++col) {
      for (std::size_t block = 0; block < panel.scale.cols(); ++block)
        col_units(block, col) = decode_e8m0(panel.scale(col, block)) / 2;
    }
    const auto add = PerCpuPath<add_block>::select();
    for (std::size_t first_row = 0; first_row < a_.codes.rows(); first_row += kTileRows) {
      TileSums sums{};
      Tile dots;
      Tile magnitudes;
      for (std::size_t block = 0; block < panel.scale.cols(); ++block) {
        const std::size_t k = block * kBlockSize;
        kernel_.multiply(&signed_(first_row, k), panel.k(), &b_signed(k / kQuad, 0), kBlockSize, dots);
        kernel_.multiply(&unsigned_(first_row, k), panel.k(), &b_unsigned(k / kQuad, 0), kBlockSize, magnitudes);
        add(dots, magnitudes, &row_blocks_(first_row / kTileRows, block * kTileRows), &col_units(block, 0), sums);
      }
      store_verdicts(sums, b, first_row, first_col, product);
    }
  }

 private:
  void store_verdicts(const TileSums& sums, const Rows& b, std::size_t first_row, std::size_t first_col,
                      ExactProduct& product) const {
    for (std::size_t row = first_row; row < std::min(first_row + kTileRows, a_.codes.rows()); ++row) {
      for (std::size_t col = 0; col < b.codes.rows(); ++col) {
        const auto decided =
            decide(a_, b, row, col, sums.sum[row - first_row][col], sums.magnitude[row - first_row][col], options_);
        const ExactElement element =
            decided ? *decided : exact_element(a_.codes, b.codes, row, col, options_.bf16_partials);
        product.nearest(row, first_col + col) = element.allowed.nearest;
        product.lowest(row, first_col + col) = element.allowed.lowest;
        product.highest(row, first_col + col) = element.allowed.highest;
        product.demand(row, first_col + col) = element.allowed.demand;
        if (options_.keep_sums) product.sums(row, first_col + col) = element.sums;
      }
    }
  }

  const DotKernel& kernel_ = dot_kernel();
  Rows a_;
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
