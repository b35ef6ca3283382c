#include "diagnose/detail/gemm/activation.hpp"

#include <cmath>
#include <numbers>

#include "support/find_by_name.hpp"

namespace mxv::diagnose {
namespace {

/// The error of a float32 activation, relative to its result, and to its argument where 1 + erf cancels.
constexpr double kRelativeError = 0x1p-18;
constexpr double kCancellationError = 0x1p-22;
constexpr double kGeluCubic = 0.044715;
/// gpt-oss's swiglu_limit and alpha.
constexpr double kOaiLimit = 7;
constexpr double kOaiAlpha = 1.702;

double gate_factor(Activation activation, double x) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  if (activation == Activation::gelu) return x * std::erfc(-x / sqrt2) / 2;
  if (activation == Activation::gelu_tanh)
    return x / (1 + std::exp(-2 * sqrt2 * inv_sqrtpi * (x + kGeluCubic * x * x * x)));
  if (activation == Activation::swiglu_oai) x = std::min(x, kOaiLimit);
  return x / (1 + std::exp(activation == Activation::swiglu_oai ? -kOaiAlpha * x : -x));
}

double up_factor(Activation activation, double x) {
  return activation == Activation::swiglu_oai ? std::clamp(x, -kOaiLimit, kOaiLimit) + 1 : x;
}

/// Every activation falls to one minimum, at a gate between these, and rises after it.
constexpr ValueRange kAroundMinimum{-1.3, -0.7};
/// Between two gates there, the minimum lies below both ends by at most this times their distance squared.
constexpr double kMostCurvature = 0.1;

ValueRange gate_factors(Activation activation, ValueRange gate) {
  const auto [low, high] = std::minmax({gate_factor(activation, gate.low), gate_factor(activation, gate.high)});
  const double error = kRelativeError * std::max(-low, high) + kCancellationError * std::max(-gate.low, gate.high);
  const bool may_dip = gate.low < kAroundMinimum.high && gate.high > kAroundMinimum.low;
  return {low - error - (may_dip ? kMostCurvature * std::pow(gate.high - gate.low, 2) : 0), high + error};
}

ValueRange product_of(ValueRange x, ValueRange y) {
  const auto [low, high] = std::minmax({x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high});
  return {low, high};
}

}  // namespace

std::string_view name_of(Activation activation) {
  constexpr std::array kNames{"none", "silu", "gelu", "gelu_tanh", "swiglu_oai"};
  return kNames.at(static_cast<std::size_t>(activation));
}

Activation find_activation(std::string_view name) {
  return find_by_name(kActivations, name, "activation", [](Activation each) { return name_of(each); });
}

double activate(Activation activation, double gate, double up) {
  return gate_factor(activation, gate) * up_factor(activation, up);
}

std::array<ValueRange, 3> activated_ranges(Activation activation, ValueRange gate, ValueRange up,
                                           const reference::ElementFormat& output) {
  const auto rounded = [&](ValueRange x) { return ValueRange{round_to(output, x.low), round_to(output, x.high)}; };
  const auto up_factors = [&](ValueRange x) {
    return ValueRange{up_factor(activation, x.low), up_factor(activation, x.high)};
  };
  const ValueRange of_rounded_gate = gate_factors(activation, rounded(gate));
  return {product_of(gate_factors(activation, gate), up_factors(up)),
          product_of(of_rounded_gate, up_factors(rounded(up))),
          product_of(rounded(of_rounded_gate), rounded(up_factors(rounded(up))))};
}

}  // namespace mxv::diagnose
