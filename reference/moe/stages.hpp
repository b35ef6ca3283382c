#pragma once

#include "reference/moe.hpp"

// The steps of the layer, on spans. Each is monotonic, or handles its turning point, so it maps ends to ends.

namespace mxv::reference::moe {

/// From here on float32 may overflow, and conventions part ways, so nothing is demanded.
constexpr double kNearOverflow = 0x1p126;
constexpr double kFloatUlp = 0x1p-23;
constexpr double kLeastNormalFloat = 0x1p-126;

inline Span rounded(const ElementFormat& format, Span x) { return {round_to(format, x.low), round_to(format, x.high)}; }
inline Span widened(Span x, double error) { return {x.low - error, x.high + error}; }

inline Span operator*(Span a, Span b) {
  // Comparisons would lose a NaN.
  if (!std::isfinite(a.low + a.high + b.low + b.high)) return {NAN, NAN};
  const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
}

/// h of one gate and one up. `weight` is 1 unless the routing weight multiplies h.
Span activate(Span gate, Span up, double weight, MoeActivation activation, HRounding rounding);

/// Replaces each element of a row by all that it may dequantise to.
void quantize_spans(std::span<Span> row, const ActivationQuantizer& quantizer);

/// Row `inputs[i]` of `a`, times `weights` transposed, plus the bias if there is one. `store(i, col, sum)` takes the
/// results.
void project(const Matrix<Span>& a, std::span<const std::size_t> inputs, QuantizedView weights,
             std::span<const float> bias, const std::function<void(std::size_t, std::size_t, const SumSpan&)>& store);

struct WeightedOutput {
  const SumSpan* output;
  float weight;
};

/// One element of y.
Interval<float> add_slots(std::span<const WeightedOutput> slots, SumRounding rounding, const MoeRules& rules,
                          std::size_t top_k);

}  // namespace mxv::reference::moe
