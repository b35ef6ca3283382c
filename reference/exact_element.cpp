#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>

#include "reference/detail/fixed_point.hpp"
#include "reference/detail/gemm_methods.hpp"
#include "reference/detail/integer_codes.hpp"
#include "reference/float_environment.hpp"
#include "reference/gemm.hpp"
#include "support/error.hpp"

namespace mxv::reference {
namespace {

using namespace detail;

/// The terms of one output.
struct Terms {
  FixedPoint sum;             // E
  FixedPoint magnitude;       // S
  FixedPoint magnitude_ulp;   // 2^-23 * S
  int quantum = INT_MAX / 2;  // log2(q)
  double nonfinite = 0;       // The sum of those that are Inf or NaN.

  /// Integers times 2^exponent: their sum, the sum of their magnitudes, and the OR of those.
  void add(int total, int total_magnitude, unsigned bits_used, int exponent) {
    if (bits_used == 0) return;
    sum.add(total, exponent);
    magnitude.add(total_magnitude, exponent);
    magnitude_ulp.add(total_magnitude, exponent - 23);
    quantum = std::min(quantum, exponent + std::countr_zero(bits_used));
  }

  /// No term has more significant bits than a float.
  void add(double term) {
    if (!std::isfinite(term)) nonfinite += term;
    if (!std::isfinite(term) || term == 0) return;
    const int exponent = exponent_of(term) - (kFloatBits - 1);
    const auto integer = static_cast<int>(term * power_of_two(-exponent));
    add(integer, std::abs(integer), std::abs(integer), exponent);
  }

  void add_block(QuantizedView a, std::size_t row, QuantizedView b, std::size_t col, std::size_t block) {
    const auto a_codes = block_codes(*a.format, &a.data(row, block * a.format->block_bytes()));
    const auto b_codes = block_codes(*b.format, &b.data(col, block * b.format->block_bytes()));
    const double scale = decode_e8m0(a.scale_at(row, block)) * decode_e8m0(b.scale_at(col, block));
    for (std::size_t i = 0; i < kBlockSize; ++i)
      add(decode(*a.format, a_codes[i]) * decode(*b.format, b_codes[i]) * scale);
  }

  /// MXFP4 has small integers, so a whole block can be added at once.
  void add_fp4_block(QuantizedView a, std::size_t row, QuantizedView b, std::size_t col, std::size_t block) {
    if (a.scale(row, block) == kE8m0Nan || b.scale(col, block) == kE8m0Nan) return add(kNan);
    int total = 0;
    int total_magnitude = 0;
    unsigned bits_used = 0;
    for (std::size_t k = block * kBlockSize; k < (block + 1) * kBlockSize; ++k) {
      const int term = kIntegerOf[code_at(&a.data(row, 0), k)] * kIntegerOf[code_at(&b.data(col, 0), k)];
      total += term;
      total_magnitude += std::abs(term);
      bits_used |= std::abs(term);
    }
    add(total, total_magnitude, bits_used, unit_exponent(a.scale(row, block)) + unit_exponent(b.scale(col, block)));
  }
};

ProductElement<float> bounds_of(const Terms& terms, std::int32_t count, const ElementFormat& output,
                                unsigned bf16_partials) {
  if (std::isnan(terms.nonfinite)) return kNanBounds;
  if (const auto infinity = static_cast<float>(terms.nonfinite); infinity != 0)
    return {{infinity, infinity, infinity, Demand::may_overflow}, {infinity, HUGE_VAL, HUGE_VAL}};

  const bool float_sums_are_exact = terms.quantum >= kLeastFloatExponent &&
                                    terms.magnitude.to_odd_double() < std::ldexp(1.0, terms.quantum + kFloatBits);
  FixedPoint error;  // d
  if (!float_sums_are_exact) {
    error.add(terms.magnitude_ulp, count);
    error.add(count, kLeastFloatExponent);
  }
  error.add(terms.magnitude_ulp, static_cast<std::int32_t>(bf16_partials << (23 - 8)));

  const auto end = [&](int side) {
    FixedPoint value = terms.sum;
    value.add(error, side);
    return round_to(output, value.to_odd_double());
  };
  const Sums sums{terms.sum.to_nearest_double(), terms.magnitude.to_nearest_double(), error.to_nearest_double()};
  Demand demand = sums.error == 0 ? Demand::exact : Demand::bounded;
  if (!is_finite(to_bf16(sums.magnitude + sums.error))) demand = Demand::may_overflow;
  return {{end(0), end(-1), end(1), demand}, sums};
}

/// Adds x * 2^shift.
void add_double(FixedPoint& to, double x, int shift) {
  constexpr int kPieceBits = 27;
  if (x == 0) return;
  const int exponent = lowest_bit_of(x);
  const auto integer = static_cast<std::int64_t>(std::ldexp(x, -exponent));
  to.add(static_cast<std::int32_t>(integer % (1 << kPieceBits)), exponent + shift);
  to.add(static_cast<std::int32_t>(integer / (1 << kPieceBits)), exponent + shift + kPieceBits);
}

}  // namespace

ProductElement<float> detail::bounds_of_sums(double sum, double magnitude, bool is_exact_in_float, std::size_t count,
                                             const ElementFormat& output, unsigned bf16_partials) {
  Terms terms;
  add_double(terms.sum, sum, 0);
  add_double(terms.magnitude, magnitude, 0);
  add_double(terms.magnitude_ulp, magnitude, -23);
  if (!is_exact_in_float) terms.quantum = INT_MIN / 2;
  return bounds_of(terms, static_cast<std::int32_t>(count), output, bf16_partials);
}

ProductElement<float> element_bounds(QuantizedView a, QuantizedView b, std::size_t row, std::size_t col,
                                     const Epilogue& epilogue, unsigned bf16_partials) {
  require_multipliable(a, b, bf16_partials, epilogue);
  if (row >= a.rows() || col >= b.rows()) throw InputError("the element lies outside the product");
  const DefaultFloatEnvironment environment;
  const std::size_t k = a.k();
  Terms terms;
  if (both_fp4(a, b)) {
    for (std::size_t block = 0; block < k / kBlockSize; ++block) terms.add_fp4_block(a, row, b, col, block);
  } else {
    for (std::size_t block = 0; block < k / kBlockSize; ++block) terms.add_block(a, row, b, col, block);
  }
  if (!epilogue.bias.empty()) terms.add(epilogue.bias[col]);
  return bounds_of(terms, static_cast<std::int32_t>(k + (epilogue.bias.empty() ? 0 : 1)), *epilogue.output,
                   bf16_partials);
}

ExactElement exact_element(QuantizedView a, QuantizedView b, std::size_t row, std::size_t col, unsigned bf16_partials) {
  const auto [allowed, sums] = element_bounds(a, b, row, col, {}, bf16_partials);
  return {{to_bf16(allowed.nearest), to_bf16(allowed.lowest), to_bf16(allowed.highest), allowed.demand}, sums};
}

}  // namespace mxv::reference
