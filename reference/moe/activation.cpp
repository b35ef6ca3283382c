#include <algorithm>
#include <cmath>

#include "reference/moe/stages.hpp"

namespace mxv::reference::moe {
namespace {

constexpr double kSwigluAlpha = 1.702;
constexpr double kSwigluLimit = 7;
/// Room for a fast exp and a fast reciprocal, which are good to an ulp or two each.
constexpr double kSigmoidRelativeError = 0x1p-18;
/// Room for a sigmoid made from tanh, and for an exp that overflows.
constexpr double kSigmoidAbsoluteError = 0x1p-23;

Span sigmoid(Span x) {
  const auto exact = [](double at) { return 1 / (1 + std::exp(-at)); };
  return {std::max(exact(x.low) * (1 - kSigmoidRelativeError) - kSigmoidAbsoluteError, 0.0),
          exact(x.high) * (1 + kSigmoidRelativeError) + kSigmoidAbsoluteError};
}

/// After one operation in float32, which may flush a subnormal.
Span in_float(Span x) {
  const double magnitude = x.magnitude();
  return widened(x, magnitude < kLeastNormalFloat ? magnitude : magnitude * kFloatUlp);
}

Span clamped(Span x, double least, double most) {
  return {std::clamp(x.low, least, most), std::clamp(x.high, least, most)};
}

double least_magnitude(Span x) { return x.low > 0 ? x.low : x.high < 0 ? -x.high : 0; }

void quantize_block_spans(std::span<Span> block, const ActivationQuantizer& quantizer) {
  const auto& [format, rules] = quantizer;
  double least_amax = 0;
  double most_amax = 0;
  for (const Span x : block) {
    least_amax = std::max(least_amax, least_magnitude(x));
    most_amax = std::isnan(x.low + x.high) ? HUGE_VAL : std::max(most_amax, x.magnitude());
  }
  if (most_amax >= kNearOverflow) {
    std::ranges::fill(block, Span{NAN, NAN});
    return;
  }

  const int first = scale_byte(static_cast<float>(least_amax), rules, *format);
  const int last = scale_byte(static_cast<float>(most_amax), rules, *format);
  for (Span& x : block) {
    Span all{HUGE_VAL, -HUGE_VAL};
    for (int byte = first; byte <= last; ++byte) {
      const double scale = decode_e8m0(byte);
      const double multiplier = byte == 0 && rules.tiny == TinyBlocks::zeroed ? 0 : 1 / scale;
      all.low = std::min(all.low, decode(*format, encode(*format, x.low * multiplier, rules.ties)) * scale);
      all.high = std::max(all.high, decode(*format, encode(*format, x.high * multiplier, rules.ties)) * scale);
    }
    x = all;
  }
}

}  // namespace

Span activate(Span gate, Span up, double weight, MoeActivation activation, HRounding rounding) {
  using enum HRounding;
  const auto rounded_if = [](bool condition, Span x) { return condition ? rounded(kBf16, x) : x; };
  const bool each_step = rounding == every_step;
  const bool rounds_gate_up = rounding != none && rounding != h;
  gate = rounded_if(rounds_gate_up, gate);
  up = rounded_if(rounds_gate_up, up);

  Span argument = gate;
  if (activation == MoeActivation::swiglu) {
    gate = clamped(gate, -HUGE_VAL, kSwigluLimit);
    argument = rounded_if(each_step, in_float(gate * Span{kSwigluAlpha, kSwigluAlpha}));
    up = clamped(up, -kSwigluLimit, kSwigluLimit);
    // A kernel may add the gate to gate * up, where the two nearly cancel.
    const Span shifted{up.low + 1, up.high + 1};
    up = each_step ? rounded(kBf16, shifted) : widened(shifted, up.magnitude() * kFloatUlp);
  }
  // Taking the gate and its sigmoid as independent covers the turning point of their product.
  const Span activated =
      rounded_if(each_step || rounding == gate_up_activation_h, gate * rounded_if(each_step, sigmoid(argument)));
  // A product of two bf16 values is exact, and often a tie.
  Span result = each_step || rounding == gate_up_activation_h ? activated * up : in_float(activated * up);
  if (weight != 1) result = in_float(result * Span{weight, weight});
  return rounded_if(rounding != none && rounding != gate_up, result);
}

void quantize_spans(std::span<Span> row, const ActivationQuantizer& quantizer) {
  if (quantizer.format->scaled) {
    for (std::size_t first = 0; first < row.size(); first += kBlockSize)
      quantize_block_spans(row.subspan(first, kBlockSize), quantizer);
  } else if (*quantizer.format != kBf16) {
    for (Span& x : row) x = rounded(*quantizer.format, x);
  }
}

}  // namespace mxv::reference::moe
