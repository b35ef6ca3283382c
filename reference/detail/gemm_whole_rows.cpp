#include <algorithm>
#include <bit>
#include <climits>
#include <optional>
#include <vector>

#include "reference/detail/dot_tile.hpp"
#include "reference/detail/gemm_methods.hpp"
#include "reference/detail/integer_codes.hpp"
#include "reference/detail/short_runs.hpp"
#include "support/cpu_path.hpp"

namespace mxv::reference::detail {
namespace {

constexpr int kMostShift = 3;
static_assert(kLargestInteger << kMostShift == kLargestOperand);

/// A matrix whose element is (its code's integer << its block's shift) * 2^(its row's exponent).
struct RowScaling {
  Matrix<std::uint8_t> shifts;
  std::vector<int> exponents;
  double squared_norm_bound = 0;  ///< Of the integers of any one row.
};

std::optional<RowScaling> scale_by_rows(MatrixView<std::uint8_t> scales) {
  RowScaling scaling{Matrix<std::uint8_t>::uninitialized(scales.rows(), scales.cols()), {}};
  for (std::size_t row = 0; row < scales.rows(); ++row) {
    std::uint8_t least = UINT8_MAX;
    std::uint8_t most = 0;
    for (const std::uint8_t scale : scales.row(row)) {
      least = std::min(least, scale);
      most = std::max(most, scale);
    }
    if (most == kE8m0Nan || most - least > kMostShift) return std::nullopt;
    std::uint8_t* shift = scaling.shifts.row(row).data();
    int weight = 0;
    for (const std::uint8_t scale : scales.row(row)) {
      *shift++ = scale - least;
      weight += 1 << 2 * (scale - least);
    }
    scaling.exponents.push_back(unit_exponent(least));
    scaling.squared_norm_bound =
        std::max(scaling.squared_norm_bound, double{kBlockSize * kLargestInteger * kLargestInteger} * weight);
  }
  return scaling;
}

std::array<CodeTable, kMostShift + 1> shifted_tables(int bias) {
  return {code_table(0, bias), code_table(1, bias), code_table(2, bias), code_table(3, bias)};
}

struct RowTotals {
  std::int64_t sum = 0;
  std::int64_t squares = 0;
};

RowTotals totals_of(std::span<const std::int8_t> row) {
  // Short enough that the squares fit 32 bits.
  constexpr std::size_t kPiece = 1 << 16;
  RowTotals totals;
  for (std::size_t first = 0; first < row.size(); first += kPiece) {
    int sum = 0;
    int squares = 0;
    for (const std::int8_t value : row.subspan(first, std::min(kPiece, row.size() - first))) {
      sum += value;
      squares += value * value;
    }
    totals.sum += sum;
    totals.squares += squares;
  }
  return totals;
}

/// Every dot product is below 2^24 and every exponent is that of a normal float, so only the last step rounds.
void round_tile_row(const std::int32_t* __restrict dots, std::uint32_t excess, int row_exponent,
                    const int* __restrict col_exponents, Bf16* __restrict rounded) {
  for (std::size_t col = 0; col < kTileCols; ++col) {
    const auto dot = static_cast<std::int32_t>(static_cast<std::uint32_t>(dots[col]) - excess);
    const auto unit = std::bit_cast<float>((row_exponent + col_exponents[col] + 127) << 23);
    rounded[col] = to_bf16(static_cast<float>(dot) * unit);
  }
}

/// Some tiles of A as integers, and what must be known of them.
struct Band {
  Matrix<std::int8_t> integers;
  std::vector<std::uint32_t> excess;  ///< For each row; see DotKernel::panel_bias.
  std::vector<PeakSquares> peaks;     ///< For each tile, if the kernel has a use for them.
  std::int64_t most_squares = 0;      ///< Of any row.
};

constexpr std::size_t kBandRows = kTileCols * kTileRows;

std::vector<Band> unpack_bands(QuantizedView a, const RowScaling& scaling, unsigned threads) {
  const DotKernel& kernel = dot_kernel();
  std::vector<Band> bands((a.rows() + kBandRows - 1) / kBandRows);
  for_each_panel((a.rows() + kTileRows - 1) / kTileRows, threads, [&](std::size_t first_tile, std::size_t /*tiles*/) {
    const std::size_t first = first_tile * kTileRows;
    const std::size_t count = std::min(kBandRows, a.rows() - first);
    Band& band = bands[first / kBandRows];
    band.integers = unpack_rows(a.data.row_range(first, count), scaling.shifts.view().row_range(first, count),
                                shifted_tables(0).data());
    for (std::size_t row = 0; row < count; ++row) {
      const RowTotals totals = PerCpuPath<totals_of>::select()(band.integers.row(row));
      band.excess.push_back(static_cast<std::uint32_t>(totals.sum * kernel.panel_bias));
      band.most_squares = std::max(band.most_squares, totals.squares);
      if (kernel.multiply_in_runs != nullptr && row % kTileRows == 0)
        band.peaks.push_back(peak_of_rows(&band.integers(row, 0), a.k()));
    }
  });
  return bands;
}

void multiply_tile(const Band& band, std::size_t row, const Matrix<std::int8_t>& panel, PeakSquares panel_peak,
                   Tile& tile) {
  const std::size_t k = band.integers.cols();
  const std::size_t run = band.peaks.empty() ? 0 : longest_run(band.peaks[row / kTileRows], panel_peak);
  if (run == 0) return dot_kernel().multiply(&band.integers(row, 0), k, panel.data(), k, tile);
  dot_kernel().multiply_in_runs(&band.integers(row, 0), k, panel.data(), k, run, tile);
}

void store_exact(const std::array<Bf16, kTileCols>& values, std::size_t row, std::size_t first, std::size_t count,
                 ExactProduct& product) {
  for (Matrix<Bf16>* end : {&product.nearest, &product.lowest, &product.highest}) {
    if (end->size() != 0) std::copy_n(values.begin(), count, &(*end)(row, first));
  }
  std::fill_n(&product.demand(row, first), count, Demand::exact);
}

}  // namespace

bool multiply_whole_rows(QuantizedView a, QuantizedView b, unsigned threads, ExactProduct& product) {
  const auto a_scaling = PerCpuPath<scale_by_rows>::select()(a.scale);
  const auto b_scaling = a_scaling ? PerCpuPath<scale_by_rows>::select()(b.scale) : std::nullopt;
  if (!b_scaling) return false;
  const auto a_range = std::ranges::minmax(a_scaling->exponents);
  const auto b_range = std::ranges::minmax(b_scaling->exponents);
  if (a_range.min + b_range.min < kLeastFloatExponent || a_range.max + b_range.max + kFloatBits > 127) return false;

  const std::vector<Band> bands = unpack_bands(a, *a_scaling, threads);
  for (const Band& band : bands) {
    // By Cauchy and Schwarz, the two norms bound S, in units that divide every term.
    if (static_cast<double>(band.most_squares) * b_scaling->squared_norm_bound >= 0x1p48) return false;
  }

  const DotKernel& kernel = dot_kernel();
  const auto round_row = PerCpuPath<round_tile_row>::select();
  for_each_panel(b.rows(), threads, [&](std::size_t first, std::size_t count) {
    const Matrix<std::int8_t> panel =
        unpack_panel(b.data.row_range(first, count), b_scaling->shifts.view().row_range(first, count),
                     shifted_tables(kernel.panel_bias).data());
    std::array<int, kTileCols> col_exponents{};
    col_exponents.fill(b_range.min);
    std::copy_n(&b_scaling->exponents[first], count, col_exponents.begin());
    PeakSquares peak;
    if (kernel.multiply_in_runs != nullptr) peak = peak_of_panel(panel.data(), a.k(), count, kernel.panel_bias);
    for (std::size_t first_row = 0; first_row < a.rows(); first_row += kTileRows) {
      const Band& band = bands[first_row / kBandRows];
      const std::size_t end_row = std::min(first_row + kTileRows, a.rows());
      for (std::size_t row = first_row; row < end_row; ++row) prefetch_outputs(product, row, first, count);
      Tile tile;
      multiply_tile(band, first_row % kBandRows, panel, peak, tile);
      for (std::size_t row = first_row; row < end_row; ++row) {
        std::array<Bf16, kTileCols> rounded;
        round_row(tile.dot[row - first_row], band.excess[row % kBandRows], a_scaling->exponents[row],
                  col_exponents.data(), rounded.data());
        store_exact(rounded, row, first, count, product);
      }
    }
  });
  return true;
}

}  // namespace mxv::reference::detail
