#include "diagnose/detail/gemm/hypothesis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <cmath>
#include <numeric>

#include "diagnose/detail/arrangement/candidates.hpp"

namespace mxv::diagnose {
namespace {

using reference::ElementFormat;

/// From float32, as a kernel does it.
float round_from_float(const ElementFormat& format, double value, Rounding rounding) {
  const auto single = static_cast<float>(value);
  if (rounding == Rounding::through_bf16) return round_to(format, round_to(reference::kBf16, single));
  if (rounding == Rounding::nearest_even || !std::isfinite(single)) return round_to(format, single);
  const double step =
      reference::power_of_two(std::max(reference::exponent_of(single), format.least_exponent()) - format.mantissa_bits);
  return round_to(format,
                  step * (rounding == Rounding::truncated ? std::trunc(single / step) : std::round(single / step)));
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

std::vector<Quantizer> quantizers_of_a(const GemmExpectation& expectation) {
  const ElementFormat& format = expectation.a_format->scaled ? *expectation.a_format : reference::kMxfp4;
  std::vector<Quantizer> result = quantizers(*expectation.convention, "A", format);
  for (const ElementFormat* other : reference::formats()) {
    if (*other == format) continue;
    result.push_back({.rules = expectation.convention->rules,
                      .format = other,
                      .description = {{std::string(other->name)},
                                      fmt::format("A is quantised to {}", other->name),
                                      fmt::format("If that is meant, pass --a-format {}.", other->name)},
                      .cost = kFaultCost});
  }
  return result;
}

Hypothesis expected_kernel(const GemmInputs& inputs, const GemmExpectation& expectation, const Quantizer& quantizer) {
  const bool unquantized = !inputs.a_quantized && (expectation.weight_only || !expectation.a_format->scaled);
  return {.a_quantizer = unquantized || inputs.a_quantized ? nullptr : &quantizer,
          .a_unquantized = unquantized,
          .activation = expectation.activation,
          .gate_and_up_alternate = expectation.activation == Activation::swiglu_oai,
          .output = expectation.output};
}

float round_output(const Hypothesis& hypothesis, double value) {
  return round_from_float(*hypothesis.output, value, hypothesis.rounding);
}

float round_to_bf16(double value, Rounding rounding) {
  if (rounding == Rounding::nearest_even) return reference::to_float(reference::to_bf16(static_cast<float>(value)));
  return round_from_float(reference::kBf16, value, rounding);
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
  return factor.value * (factor.after_rounding ? round_output(hypothesis, total) : total);
}

}  // namespace mxv::diagnose
