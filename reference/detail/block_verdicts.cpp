#include "reference/detail/block_verdicts.hpp"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

#include "reference/detail/gemm_methods.hpp"
#include "reference/detail/integer_codes.hpp"
#include "support/cpu_path.hpp"

namespace mxv::reference::detail {
namespace {

/// Every power of two divides zero. This stays above any real quantum, even after adding the least.
constexpr int kZeroQuantum = 1 << 12;

int quantum_of(int integer) { return integer == 0 ? kZeroQuantum : std::countr_zero(static_cast<unsigned>(integer)); }

/// Whether some term of an output is not a multiple of 2^exponent.
bool has_finer_term(const BlockRows& a, std::size_t row, const BlockRows& b, std::size_t col, int exponent) {
  for (std::size_t block = 0; block < a.quanta.cols(); ++block) {
    if (a.quanta(row, block) + b.quanta(col, block) >= exponent) continue;
    const int unit = unit_exponent(a.codes.scale(row, block)) + unit_exponent(b.codes.scale(col, block));
    for (std::size_t k = block * kBlockSize; k < (block + 1) * kBlockSize; ++k) {
      if (unit + quantum_of(kIntegerOf[code_at(&a.codes.data(row, 0), k)] *
                            kIntegerOf[code_at(&b.codes.data(col, 0), k)]) <
          exponent)
        return true;
    }
  }
  return false;
}

/// For each output of a row, whether its sums are exact in float32, and whether ours in double were.
struct Exactness {
  std::array<std::uint8_t, kTileCols> in_float{};
  std::array<std::uint8_t, kTileCols> in_double{};
};

/// Our S is exact until it reaches 2^53 q, and never falls back, so it is below 2^24 q just when the true S is.
Exactness exactness_of(const RowSums& sums, const BlockRows& a, std::size_t row, const BlockRows& b) {
  Exactness exact;
  const std::span<const std::int16_t> a_quanta = a.quanta.row(row);
  for (std::size_t col = 0; col < b.codes.rows(); ++col) {
    const std::int16_t* b_quanta = &b.quanta(col, 0);
    std::int16_t assured = kZeroQuantum;  // Every term is a multiple of 2^assured.
#pragma GCC unroll 1
    for (std::size_t block = 0; block < a_quanta.size(); ++block) {
      assured = std::min(assured, static_cast<std::int16_t>(a_quanta[block] + b_quanta[block]));
    }
    const int above = static_cast<int>(std::bit_cast<std::uint64_t>(sums.magnitude[col]) >> 52) - 1022;  // S < 2^above.
    const int needed = std::max(above - kFloatBits, kLeastFloatExponent);
    exact.in_float[col] = assured >= needed || !has_finer_term(a, row, b, col, needed);
    exact.in_double[col] = exact.in_float[col] != 0 || assured >= above - DBL_MANT_DIG;
  }
  return exact;
}

/// d = relative * S + absolute.
struct ErrorTerms {
  double relative;
  double absolute;
};

ErrorTerms error_terms(bool exact_in_float, std::size_t k, unsigned bf16_partials) {
  const double additions = exact_in_float ? 0 : static_cast<double>(k);
  return {additions * 0x1p-23 + bf16_partials * 0x1p-8, additions * 0x1p-126};
}

struct Intervals {
  std::array<Bf16, kTileCols> nearest;
  std::array<Bf16, kTileCols> lowest;
  std::array<Bf16, kTileCols> highest;
  std::array<std::uint16_t, kTileCols> doubt;  ///< Not 0 where a margin around some value holds a rounding boundary.
};

Intervals intervals_of(const RowSums& sums, const Exactness& exact, std::size_t k, unsigned bf16_partials) {
  const std::size_t roundings = k / kBlockSize + 4;
  Intervals result;
  for (std::size_t col = 0; col < kTileCols; ++col) {
    const double sum = sums.sum[col];
    const ErrorTerms terms = error_terms(exact.in_float[col] != 0, k, bf16_partials);
    const double error = terms.relative * sums.magnitude[col] + terms.absolute;
    const double reach = sums.magnitude[col] + error;
    const double margin = error == 0 ? 0 : reach * static_cast<double>(roundings) * 0x1p-51;
    const double sum_margin = exact.in_double[col] != 0 ? 0 : margin;
    result.nearest[col] = to_bf16(sum - sum_margin);
    result.lowest[col] = to_bf16(sum - error - margin);
    result.highest[col] = to_bf16(sum + error - margin);
    result.doubt[col] = (result.nearest[col].bits ^ to_bf16(sum + sum_margin).bits) |
                        (result.lowest[col].bits ^ to_bf16(sum - error + margin).bits) |
                        (result.highest[col].bits ^ to_bf16(sum + error + margin).bits) | (reach < 0x1p127 ? 0 : 1);
  }
  return result;
}

}  // namespace

BlockRows::BlockRows(QuantizedView rows) : codes(rows), quanta(rows.rows(), rows.scale.cols()) {
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    for (std::size_t block = 0; block < rows.scale.cols(); ++block) {
      int bits_used = 0;
      for (const std::uint8_t pair : rows.data.row(row).subspan(block * kBlockBytes, kBlockBytes)) {
        bits_used |= kIntegerOf[pair & 7] | kIntegerOf[pair >> 4 & 7];
      }
      quanta(row, block) = quantum_of(bits_used) + unit_exponent(rows.scale(row, block));
    }
  }
}

void store_verdicts(const RowSums& sums, const BlockRows& a, std::size_t row, const BlockRows& panel,
                    std::size_t first_col, const GemmOptions& options, ExactProduct& product) {
  const std::size_t k = a.codes.k();
  const std::size_t count = panel.codes.rows();
  const Exactness exact = PerCpuPath<exactness_of>::select()(sums, a, row, panel);
  const Intervals intervals = PerCpuPath<intervals_of>::select()(sums, exact, k, options.bf16_partials);
  std::copy_n(intervals.nearest.begin(), count, &product.nearest(row, first_col));
  std::copy_n(intervals.lowest.begin(), count, &product.lowest(row, first_col));
  std::copy_n(intervals.highest.begin(), count, &product.highest(row, first_col));
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t col = first_col + i;
    if (intervals.doubt[i] != 0 || (options.keep_sums && exact.in_double[i] == 0)) {
      const auto [allowed, exact_sums] = std::isnan(sums.magnitude[i])
                                             ? kNanElement
                                             : exact_element(a.codes, panel.codes, row, i, options.bf16_partials);
      product.nearest(row, col) = allowed.nearest;
      product.lowest(row, col) = allowed.lowest;
      product.highest(row, col) = allowed.highest;
      product.demand(row, col) = allowed.demand;
      if (options.keep_sums) product.sums(row, col) = exact_sums;
      continue;
    }
    const bool no_error = exact.in_float[i] != 0 && (options.bf16_partials == 0 || sums.magnitude[i] == 0);
    product.demand(row, col) = no_error ? Demand::exact : Demand::bounded;
    if (options.keep_sums) {
      const ErrorTerms terms = error_terms(exact.in_float[i] != 0, k, options.bf16_partials);
      product.sums(row, col) = {sums.sum[i], sums.magnitude[i],
                                std::fma(terms.relative, sums.magnitude[i], terms.absolute)};
    }
  }
}

}  // namespace mxv::reference::detail
