#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>

#include "reference/detail/fixed_point.hpp"
#include "reference/detail/gemm_methods.hpp"
#include "reference/detail/integer_codes.hpp"
#include "reference/gemm.hpp"
#include "support/error.hpp"

namespace mxv::reference {

using namespace detail;

ExactElement exact_element(QuantizedView a, QuantizedView b, std::size_t row, std::size_t col, unsigned bf16_partials) {
  require_multipliable(a, b, bf16_partials);
  if (row >= a.rows() || col >= b.rows()) throw InputError("the element lies outside the product");

  FixedPoint sum;             // E
  FixedPoint magnitude;       // S
  FixedPoint magnitude_ulp;   // 2^-23 * S
  int quantum = INT_MAX / 2;  // log2(q)
  for (std::size_t block = 0; block < a.scale.cols(); ++block) {
    if (a.scale(row, block) == kE8m0Nan || b.scale(col, block) == kE8m0Nan) return kNanElement;
    const int exponent = unit_exponent(a.scale(row, block)) + unit_exponent(b.scale(col, block));
    int block_sum = 0;
    int block_magnitude = 0;
    unsigned bits_used = 0;
    for (std::size_t k = block * kBlockSize; k < (block + 1) * kBlockSize; ++k) {
      const int term = kIntegerOf[a.code(row, k)] * kIntegerOf[b.code(col, k)];
      block_sum += term;
      block_magnitude += std::abs(term);
      bits_used |= std::abs(term);
    }
    sum.add(block_sum, exponent);
    magnitude.add(block_magnitude, exponent);
    magnitude_ulp.add(block_magnitude, exponent - 23);
    if (bits_used != 0) quantum = std::min(quantum, exponent + std::countr_zero(bits_used));
  }

  const bool float_sums_are_exact =
      quantum >= kLeastFloatExponent && magnitude.to_odd_double() < std::ldexp(1.0, quantum + kFloatBits);
  FixedPoint error;  // d
  if (!float_sums_are_exact) {
    error.add(magnitude_ulp, static_cast<std::int32_t>(a.k()));
    error.add(static_cast<std::int32_t>(a.k()), kLeastFloatExponent);
  }
  error.add(magnitude_ulp, static_cast<std::int32_t>(bf16_partials << (23 - 8)));

  const auto end = [&](int side) {
    FixedPoint value = sum;
    value.add(error, side);
    return to_bf16(value.to_odd_double());
  };
  const Sums sums{sum.to_nearest_double(), magnitude.to_nearest_double(), error.to_nearest_double()};
  Demand demand = sums.error == 0 ? Demand::exact : Demand::bounded;
  if (!is_finite(to_bf16(sums.magnitude + sums.error))) demand = Demand::may_overflow;
  return {{end(0), end(-1), end(1), demand}, sums};
}

}  // namespace mxv::reference
