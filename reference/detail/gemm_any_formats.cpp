// The exact GEMM of any formats. Every product is exact in double, so E comes from one GEMM in double, and is itself
// exact unless the terms span more than 53 bits. S only sets the width of the interval, so for a 16-bit output it comes
// from a GEMM in float, at half the cost. Both errors are bounded. An output whose rounded ends they could change is
// done again, first with S in double, and then, if it is still in doubt, by the definition. Operands with few
// fine elements get both sums as well as in double, but sooner (fine_elements.hpp).

#include <atomic>
#include <cfloat>

#include "reference/detail/fine_elements.hpp"
#include "reference/detail/gemm_methods.hpp"
#include "reference/detail/integer_codes.hpp"
#include "reference/detail/split_rows.hpp"
#include "support/cpu_path.hpp"
#include "support/threads.hpp"

namespace mxv::reference::detail {
namespace {

struct Work {
  QuantizedView a_codes;
  QuantizedView b_codes;
  SplitRows a;
  SplitRows b;
  Epilogue epilogue;
  GemmOptions options;
  std::vector<double> bias;         ///< Zeros if there is none.
  std::vector<int> bias_exponents;  ///< Of the lowest set bits.
  std::optional<FineElements> fine_a;
  std::optional<FineElements> fine_b;  ///< Only if there is `fine_a`.

  bool fits_float() const { return a.widest + b.widest <= -kLeastFloatExponent; }

  /// How many roundings a term of one output may go through.
  std::size_t roundings(std::size_t row, std::size_t col) const {
    const std::size_t k = a.integers.cols();
    if (!fine_a || !fine_b) return kRun + k / kBlockSize;
    return k / kRun + std::max(fine_a->rows[row].elements.size(), fine_b->rows[col].elements.size()) + 4;
  }
};

/// The least of a[i] + b[i].
[[gnu::always_inline]] inline std::int16_t least_sum(const std::int16_t* a, const std::int16_t* b, std::size_t count) {
  std::int16_t least = INT16_MAX;
#pragma GCC unroll 1
  for (std::size_t i = 0; i < count; ++i) least = std::min(least, static_cast<std::int16_t>(a[i] + b[i]));
  return least;
}

/// Whether some product of an output is not a multiple of 2^exponent.
[[gnu::always_inline]] inline bool has_finer_product(const Work& work, std::size_t row, std::size_t col, int exponent) {
  const std::size_t k = work.a.exponents.cols();
  // Short stretches come first, since in most data a finer product is among the first few. If it is not, there is
  // usually none, which the blocks' least exponents can show.
  for (std::size_t first = 0, end = 0; first < k; first = end) {
    end = std::min(k, 4 * first + 4 * kBlockSize);
    if (least_sum(&work.a.exponents(row, first), &work.b.exponents(col, first), end - first) < exponent) return true;
    if (first == 0 &&
        least_sum(&work.a.least_of_blocks(row, 0), &work.b.least_of_blocks(col, 0), k / kBlockSize) >= exponent)
      break;
  }
  return false;
}

/// One output's S, without the bias, added in double.
[[gnu::always_inline]] inline double magnitude_in_double(const Work& work, std::size_t row, std::size_t col) {
  std::array<double, kBlockSize> lanes{};
  for (std::size_t first = 0; first < work.a.integers.cols(); first += kBlockSize) {
    for (std::size_t i = 0; i < kBlockSize; ++i) {
      lanes[i] += std::abs(work.a.integers(row, first + i) * work.b.integers(col, first + i)) *
                  power_of_two(work.a.exponents(row, first + i) + work.b.exponents(col, first + i));
    }
  }
  double sum = 0;
  for (const double lane : lanes) sum += lane;
  return sum;
}

/// E and S as they were added, with bounds on their errors, and d = relative * S + absolute.
struct Estimate {
  double sum;
  double sum_error;
  double magnitude;
  double magnitude_error;
  double relative;
  double absolute;
};

/// Returns whether the interval is certain.
[[gnu::always_inline]] inline bool round_ends(const Estimate& estimate, const ElementFormat& output, float& nearest,
                                              float& lowest, float& highest) {
  const auto [sum, sum_error, magnitude, magnitude_error, relative, absolute] = estimate;
  const double error = relative * magnitude + absolute;
  const double reach = magnitude + error;
  const double margin = sum_error + relative * magnitude_error + (error == 0 ? 0 : (std::abs(sum) + error) * 0x1p-50);
  const auto bits = [](float x) { return std::bit_cast<std::uint32_t>(x); };
  nearest = round_to(output, sum - sum_error);
  lowest = round_to(output, sum - error - margin);
  highest = round_to(output, sum + error - margin);
  return ((bits(nearest) ^ bits(round_to(output, sum + sum_error))) |
          (bits(lowest) ^ bits(round_to(output, sum - error + margin))) |
          (bits(highest) ^ bits(round_to(output, sum + error + margin))) | (reach < 0x1p127 ? 0 : 1)) == 0;
}

/// One row of a patch. `magnitude_error` is relative.
void store_row(const Work& work, std::size_t row, Patch patch, const double* sums, const double* magnitudes,
               double magnitude_error, Product<float>& product) {
  const std::size_t k = work.a.integers.cols();
  const auto terms = static_cast<double>(k + (work.epilogue.bias.empty() ? 0 : 1));
  const SplitRows::Row& a = work.a.rows[row];
  const ElementFormat output = *work.epilogue.output;
  std::array<Estimate, kPatchCols> estimates;
  for (std::size_t i = 0; i < patch.cols; ++i) {
    const std::size_t col = patch.first_col + i;
    const double unit = power_of_two(a.most + work.b.rows[col].most);
    const double magnitude = magnitudes[i] * unit + std::abs(work.bias[col]);
    // Our S is exact until it reaches 2^24 q, and never falls back, so it is below that just when the true S is.
    const int above = exponent_of(magnitude) + 1;
    const int needed = std::max(above - kFloatBits, kLeastFloatExponent);
    const int assured = std::min(a.least + work.b.rows[col].least, work.bias_exponents[col]);
    const bool in_float =
        assured >= needed || (work.bias_exponents[col] >= needed && !has_finer_product(work, row, col, needed));
    const bool in_double = in_float || assured > above - DBL_MANT_DIG;
    const double rounding = in_double ? 0 : magnitude * static_cast<double>(work.roundings(row, col)) * 0x1p-52;
    estimates[i] = {sums[i] * unit + work.bias[col],
                    rounding,
                    magnitude,
                    in_float ? 0 : rounding + magnitude * magnitude_error,
                    (in_float ? 0 : terms * 0x1p-23) + work.options.bf16_partials * 0x1p-8,
                    in_float ? 0 : terms * 0x1p-126};
  }
  std::array<float, kPatchCols> nearest, lowest, highest;
  std::array<std::uint32_t, kPatchCols> certain;
  for (std::size_t i = 0; i < patch.cols; ++i)
    certain[i] = round_ends(estimates[i], output, nearest[i], lowest[i], highest[i]) ? 1 : 0;

  for (std::size_t i = 0; i < patch.cols; ++i) {
    const std::size_t col = patch.first_col + i;
    const SplitRows::Row& b = work.b.rows[col];
    Estimate& estimate = estimates[i];
    if (certain[i] == 0 && magnitude_error != 0) {
      estimate.magnitude = magnitude_in_double(work, row, col) + std::abs(work.bias[col]);
      estimate.magnitude_error = estimate.sum_error;
      certain[i] = round_ends(estimate, output, nearest[i], lowest[i], highest[i]) ? 1 : 0;
    }
    const bool no_error = estimate.relative * estimate.magnitude + estimate.absolute == 0;
    product.demand(row, col) = no_error ? Demand::exact : Demand::bounded;
    if (work.options.keep_sums) {
      product.sums(row, col) = {estimate.sum, estimate.magnitude,
                                std::fma(estimate.relative, estimate.magnitude, estimate.absolute)};
      if (estimate.sum_error != 0) certain[i] = 0;
    }
    if (certain[i] != 0 && !(a.has_nan || b.has_nan || a.has_infinity || b.has_infinity)) continue;
    // Sums that are exact leave doubt only where an end lies on a tie.
    const bool are_exact = estimate.sum_error == 0 && estimate.magnitude_error == 0 && std::isfinite(estimate.sum) &&
                           !a.has_infinity && !b.has_infinity;
    const auto [allowed, exact_sums] =
        a.has_nan || b.has_nan ? kNanBounds
        : are_exact ? bounds_of_sums(estimate.sum, estimate.magnitude, estimate.absolute == 0,
                                     static_cast<std::size_t>(terms), output, work.options.bf16_partials)
                    : element_bounds(work.a_codes, work.b_codes, row, col, work.epilogue, work.options.bf16_partials);
    nearest[i] = allowed.nearest;
    lowest[i] = allowed.lowest;
    highest[i] = allowed.highest;
    product.demand(row, col) = allowed.demand;
    if (work.options.keep_sums) product.sums(row, col) = exact_sums;
  }
  std::copy_n(nearest.begin(), patch.cols, &product.nearest(row, patch.first_col));
  std::copy_n(lowest.begin(), patch.cols, &product.lowest(row, patch.first_col));
  std::copy_n(highest.begin(), patch.cols, &product.highest(row, patch.first_col));
}

/// Whether a few outputs along the diagonal of a patch have d = 0. It only guides the choice of method.
bool seems_exact(const Work& work, Patch patch) {
  constexpr std::size_t kSamples = 8;
  for (std::size_t i = 0; i < kSamples; ++i) {
    const std::size_t row = patch.first_row + i * patch.rows / kSamples;
    const std::size_t col = patch.first_col + i * patch.cols / kSamples;
    const int needed = exponent_of(magnitude_in_double(work, row, col)) + 1 - kFloatBits;
    if (has_finer_product(work, row, col, needed)) return false;
  }
  return work.options.bf16_partials == 0;
}

void multiply_patch(const Work& work, Patch patch, Product<float>& product) {
  const auto store = [&](const Matrix<double>& sums, const Matrix<double>& magnitudes, double magnitude_error) {
    for (std::size_t i = 0; i < patch.rows; ++i)
      PerCpuPath<store_row>::select()(work, patch.first_row + i, patch, &sums(i, 0), &magnitudes(i, 0), magnitude_error,
                                      product);
  };
  if (work.fine_a && work.fine_b) {
    Matrix<double> sums = add_products<float>(work.a, work.b, patch, false, Elements::coarse);
    Matrix<double> magnitudes = add_products<float>(work.a, work.b, patch, true, Elements::coarse);
    add_fine_products(work.a, *work.fine_a, work.b, *work.fine_b, patch, sums, magnitudes);
    return store(sums, magnitudes, 0);
  }
  // Unless d is 0, the ends of an f32 interval are too fine for an S in float: nearly all would be in doubt.
  const bool float_will_do =
      (work.epilogue.output->bits() == 16 || seems_exact(work, patch)) && !work.options.keep_sums && work.fits_float();
  store(add_products<double>(work.a, work.b, patch, false, Elements::all),
        (float_will_do ? add_products<float> : add_products<double>)(work.a, work.b, patch, true, Elements::all),
        float_will_do ? (kRun + 1) * 0x1p-24 : 0);
}

}  // namespace

void multiply_any_formats(QuantizedView a, QuantizedView b, const Epilogue& epilogue, const GemmOptions& options,
                          Product<float>& product) {
  Work work{a, b, {a, options.threads}, {b, options.threads}, epilogue, options, std::vector<double>(b.rows())};
  std::ranges::copy(epilogue.bias, work.bias.begin());
  for (const double bias : work.bias)
    work.bias_exponents.push_back(bias == 0 || !std::isfinite(bias) ? kZeroExponent : lowest_bit_of(bias));
  if (work.fits_float()) work.fine_a = FineElements::of(work.a);
  if (work.fine_a) work.fine_b = FineElements::of(work.b);

  const std::size_t across = (b.rows() + kPatchCols - 1) / kPatchCols;
  const std::size_t patches = (a.rows() + kPatchRows - 1) / kPatchRows * across;
  std::atomic<std::size_t> next = 0;
  run_on_threads(std::min<std::size_t>(thread_count(options.threads), patches), [&](unsigned /*thread*/) {
    for (std::size_t index = next++; index < patches; index = next++) {
      const std::size_t row = index / across * kPatchRows;
      const std::size_t col = index % across * kPatchCols;
      multiply_patch(work, {row, std::min(kPatchRows, a.rows() - row), col, std::min(kPatchCols, b.rows() - col)},
                     product);
    }
  });
}

}  // namespace mxv::reference::detail
