#pragma once

#include <functional>
#include <limits>

#include "reference/gemm.hpp"

// The fast twins of `element_bounds`. Each fills a product whose matrices already have their size.

namespace mxv::reference::detail {

/// The exponent of the lowest set bit of a normal number.
inline int lowest_bit_of(double x) {
  return exponent_of(x) - 52 + std::countr_zero(std::bit_cast<std::uint64_t>(x) | std::uint64_t{1} << 52);
}

/// As `element_bounds`, for an output of `count` terms whose E and S are known exactly.
ProductElement<float> bounds_of_sums(double sum, double magnitude, bool is_exact_in_float, std::size_t count,
                                     const ElementFormat& output, unsigned bf16_partials);

inline bool both_fp4(QuantizedView a, QuantizedView b) { return *a.format == kMxfp4 && *b.format == kMxfp4; }

/// For MXFP4 rows whose scales lie within a factor of 8, so that a row is 8-bit integers times one power of two, and
/// only where cheap bounds prove d = 0 throughout. Otherwise it does nothing and returns false. It accepts a product
/// without ends.
bool multiply_whole_rows(QuantizedView a, QuantizedView b, unsigned threads, ExactProduct& product);

/// For MXFP4 with any scales.
void multiply_by_blocks(QuantizedView a, QuantizedView b, const GemmOptions& options, ExactProduct& product);

/// For everything else.
void multiply_any_formats(QuantizedView a, QuantizedView b, const Epilogue& epilogue, const GemmOptions& options,
                          Product<float>& product);

/// Throws InputError if the operands disagree, or lie past the limits.
void require_multipliable(QuantizedView a, QuantizedView b, unsigned bf16_partials, const Epilogue& epilogue = {});

/// Shares [0, n) among threads in panels of kTileCols, calling work(first, count) for each.
void for_each_panel(std::size_t n, unsigned threads, const std::function<void(std::size_t, std::size_t)>& work);

/// A panel's outputs lie a whole row apart, which no hardware prefetcher follows.
inline void prefetch_outputs(const ExactProduct& product, std::size_t row, std::size_t first, std::size_t count) {
  for (const std::size_t col : {first, first + count - 1}) {
    for (const Matrix<Bf16>* end : {&product.nearest, &product.lowest, &product.highest}) {
      if (end->size() != 0) __builtin_prefetch(&(*end)(row, col), 1, 2);
    }
  }
  __builtin_prefetch(&product.demand(row, first), 1, 2);
}

inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
inline constexpr float kFloatNan = std::numeric_limits<float>::quiet_NaN();
inline constexpr ProductElement<float> kNanBounds{{kFloatNan, kFloatNan, kFloatNan, Demand::nan}, {kNan, kNan, kNan}};
inline constexpr ExactElement kNanElement{{kBf16Nan, kBf16Nan, kBf16Nan, Demand::nan}, {kNan, kNan, kNan}};

}  // namespace mxv::reference::detail
