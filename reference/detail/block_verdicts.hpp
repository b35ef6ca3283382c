#pragma once

#include "reference/detail/dot_tile.hpp"
#include "reference/gemm.hpp"

// From E and S as added in double to the verdicts of `exact_element`. The rounding of those sums is bounded, and the
// few outputs whose verdict it could change go to `exact_element` itself.

namespace mxv::reference::detail {

/// Some rows of A or B, and what the verdicts need to know of them.
struct BlockRows {
  explicit BlockRows(QuantizedView rows);

  QuantizedView codes;
  Matrix<std::int16_t> quanta;  ///< For each block, log2 of the largest power of two that divides its elements.
};

/// One row of A against a panel of B. A NaN scale makes both sums NaN.
struct alignas(64) RowSums {
  double sum[kTileCols];
  double magnitude[kTileCols];
};

/// The rows of `panel` are the product's columns from `first_col` on.
void store_verdicts(const RowSums& sums, const BlockRows& a, std::size_t row, const BlockRows& panel,
                    std::size_t first_col, const GemmOptions& options, ExactProduct& product);

}  // namespace mxv::reference::detail
