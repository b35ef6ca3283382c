#pragma once

#include "reference/quantize.hpp"

namespace mxv::reference::detail {

/// Stands for the exponent of zero, which every power of two divides. It stays above any real one after adding the
/// least, and twice it is still the exponent of a double.
inline constexpr int kZeroExponent = 480;

/// An operand of any format, with each element as an odd integer times a power of two.
struct SplitRows {
  struct Row {
    int least = kZeroExponent;  ///< Of its exponents.
    int most = 0;               ///< Zeros aside.
    bool has_nan = false;
    bool has_infinity = false;
  };

  SplitRows(QuantizedView x, unsigned threads);

  Matrix<std::int16_t> integers;  ///< 0 for Inf and NaN.
  Matrix<std::int16_t> exponents;
  Matrix<std::int16_t> least_of_blocks;  ///< The least exponent in each block.
  std::vector<Row> rows;
  int widest = 0;  ///< The largest `most - least`.
};

/// The most outputs that `add_products` takes.
inline constexpr std::size_t kPatchRows = 480;
inline constexpr std::size_t kPatchCols = 256;
/// It adds this many products in T, and those sums in double.
inline constexpr std::size_t kRun = 256;

/// A rectangle of outputs.
struct Patch {
  std::size_t first_row;
  std::size_t rows;
  std::size_t first_col;
  std::size_t cols;
};

/// For each output of `patch`, the sum of its terms, or of their magnitudes, over 2^(the two rows' `most`). The result
/// has kPatchCols columns. T is double, or float if the two `widest` add up to 126 or less. Every CPU path adds in the
/// same order.
template <class T>
Matrix<double> add_products(const SplitRows& a, const SplitRows& b, Patch patch, bool magnitudes);

}  // namespace mxv::reference::detail
