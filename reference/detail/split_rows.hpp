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
    /// An element with a smaller exponent is *fine*. The others of any run have a norm of at most 2^12 times this
    /// power.
    int least_coarse = 0;
  };

  SplitRows(QuantizedView x, unsigned threads);

  Matrix<std::int16_t> integers;  ///< 0 for Inf and NaN.
  Matrix<std::int16_t> exponents;
  Matrix<std::int16_t> least_of_blocks;  ///< The least exponent in each block.
  std::vector<Row> rows;
  int widest = 0;  ///< The largest `most - least`.
};

/// One block of a row, over 2^most, with zeros for the elements whose exponent is below `least`.
template <class T>
[[gnu::always_inline]] inline void convert(const SplitRows& x, std::size_t row, std::size_t first, bool magnitudes,
                                           int least, T* __restrict to) {
  const std::int16_t* integers = &x.integers(row, first);
  const std::int16_t* exponents = &x.exponents(row, first);
  const int most = x.rows[row].most;
  for (std::size_t i = 0; i < kBlockSize; ++i) {
    const int exponent = std::min(exponents[i] - most, 0);
    const int kept = integers[i] * (exponents[i] >= least ? 1 : 0);
    const auto integer = static_cast<T>(magnitudes ? std::abs(kept) : kept);
    if constexpr (std::is_same_v<T, float>) {
      to[i] = integer * std::bit_cast<float>((exponent + 127) << 23);
    } else {
      to[i] = integer * power_of_two(exponent);
    }
  }
}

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

enum class Elements { all, coarse };

inline int least_of(Elements elements, const SplitRows::Row& row) {
  return elements == Elements::all ? row.least : row.least_coarse;
}

/// `depth` elements from `first` on of up to kWidth rows, as kWidth values for each k.
template <std::size_t kWidth, class T>
[[gnu::always_inline]] inline void fill_strip(const SplitRows& x, std::size_t first_row, std::size_t rows,
                                              std::size_t first, std::size_t depth, bool magnitudes, Elements elements,
                                              T* strip) {
  alignas(64) T block[kWidth][kBlockSize] = {};
  for (std::size_t k = 0; k < depth; k += kBlockSize) {
    for (std::size_t row = 0; row < rows; ++row)
      convert(x, first_row + row, first + k, magnitudes, least_of(elements, x.rows[first_row + row]), block[row]);
    for (std::size_t i = 0; i < kBlockSize; ++i) {
      for (std::size_t row = 0; row < kWidth; ++row) strip[(k + i) * kWidth + row] = block[row][i];
    }
  }
}

/// For each output of `patch`, the sum of its terms, or of their magnitudes, over 2^(the two rows' `most`). The result
/// has kPatchCols columns. T is double, or float if the two `widest` add up to 126 or less. Every CPU path adds in the
/// same order.
template <class T>
Matrix<double> add_products(const SplitRows& a, const SplitRows& b, Patch patch, bool magnitudes, Elements elements);

}  // namespace mxv::reference::detail
