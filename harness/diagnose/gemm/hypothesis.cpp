#include "diagnose/gemm/hypothesis.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace mxv::diagnose {
namespace {

double round_to_f16(double value) {
  if (!std::isnormal(value)) return value;
  const int last_bit = std::max(std::ilogb(value), -14) - 10;
  const double rounded = std::ldexp(std::nearbyint(std::ldexp(value, -last_bit)), last_bit);
  return std::abs(rounded) > 65504 ? rounded * INFINITY : rounded;
}

double add_parts(const Split& split, std::span<const double> terms) {
  const Rounding rounding = split.truncating ? Rounding::truncated : Rounding::nearest_even;
  double total = 0;
  for (const double partial : partial_sums(split, terms)) {
    total += split.sum == Split::Sum::running ? partial : round_to_bf16(partial, rounding);
    if (split.sum != Split::Sum::in_float32) total = round_to_bf16(total, rounding);
  }
  return total;
}

}  // namespace

float round_to_bf16(double value, Rounding rounding) {
  if (rounding == Rounding::through_f16) return round_to_bf16(round_to_f16(static_cast<float>(value)));
  const auto single = static_cast<float>(value);
  if (rounding == Rounding::nearest_even || !std::isfinite(single))
    return reference::to_float(reference::to_bf16(single));
  const std::uint32_t half = rounding == Rounding::ties_away ? 0x8000 : 0;
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(single) + half) & 0xFFFF0000);
}

std::vector<double> partial_sums(const Split& split, std::span<const double> terms) {
  std::vector<double> sums(split.parts);
  for (std::size_t block = 0; block < terms.size(); ++block) sums[split.part_of_block[block]] += terms[block];
  return sums;
}

double accumulate(const Hypothesis& hypothesis, std::span<const double> terms) {
  const double total =
      hypothesis.split != nullptr ? add_parts(*hypothesis.split, terms) : std::reduce(terms.begin(), terms.end());
  const Factor& factor = hypothesis.factor;
  return factor.value * (factor.after_rounding ? round_to_bf16(total, hypothesis.rounding) : total);
}

}  // namespace mxv::diagnose
