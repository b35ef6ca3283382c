#include "diagnose/quantizers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "diagnose/arrangement/candidates.hpp"
#include "diagnose/scatter.hpp"
#include "diagnose/wording.hpp"

namespace mxv::diagnose {
namespace {

using namespace reference;

/// A quantiser that nobody ships is named only if none that somebody does will do.
constexpr int kUnnamedCost = kFaultCost + 1;

/// A mantissa on or between each of the scale rules' thresholds.
constexpr std::array kProbeMaxima{1.625F, 1.25F, 1.75F, 1.5F, 1.0F, 1.875F};

const char* formula_of(ScaleRule rule) {
  switch (rule) {
    case ScaleRule::floor:
      return "floor(log2(amax)) - 2";
    case ScaleRule::even:
      return "floor(log2(amax)) - 2, plus 1 where amax's mantissa is 1.75 or more";
    case ScaleRule::rceil:
      return "ceil(log2(amax / 6))";
    case ScaleRule::nearest:
      return "floor(log2(amax)) - 2, plus 1 where amax's mantissa is 1.5 or more";
    case ScaleRule::ceil:
      return "ceil(log2(amax)) - 2";
    case ScaleRule::rfloor:
      break;
  }
  return "floor(log2(amax / 6))";
}

const char* direction_of(TieRule rule) {
  if (rule == TieRule::even) return "to even";
  return rule == TieRule::away ? "away from zero" : "toward zero";
}

std::string tie_examples(TieRule rule) {
  std::vector<std::string> results;
  for (const double tie : {0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0}) {
    results.push_back(fmt::format("{}", decode_e2m1(encode_e2m1(tie, rule))));
  }
  return "0.25, 0.75, 1.25, 1.75, 2.5, 3.5 and 5 become " + listed(results);
}

/// Names the rules that differ.
Account difference(const QuantRules& rules, const QuantRules& expected, std::string_view subject) {
  std::vector<std::string> names;
  std::vector<std::string> deeds;
  std::vector<std::string> fixes;
  if (rules.scale != expected.scale) {
    names.push_back(fmt::format("scale-rule-{}", name_of(rules.scale)));
    deeds.push_back(fmt::format("the scale rule {} in place of {}", name_of(rules.scale), name_of(expected.scale)));
    fixes.push_back(fmt::format("The scale's exponent must be {}.", formula_of(expected.scale)));
  }
  if (rules.ties != expected.ties) {
    names.push_back(rules.ties == TieRule::toward_zero ? "ties-toward-zero"
                                                       : fmt::format("ties-{}", name_of(rules.ties)));
    deeds.push_back(
        fmt::format("ties rounded {} rather than {}", direction_of(rules.ties), direction_of(expected.ties)));
    fixes.push_back(
        fmt::format("Round ties {}: after scaling, {}.", direction_of(expected.ties), tie_examples(expected.ties)));
  }
  if (names.empty()) {
    names.emplace_back("extreme-blocks");
    deeds.emplace_back("the expected rules, but another treatment of the smallest or largest blocks");
    fixes.emplace_back("See how the expected convention treats blocks whose scale byte is near 0 or 254.");
  }
  return {{joined(names, "+")}, fmt::format("{} is quantised with {}", subject, listed(deeds)), joined(fixes, " ")};
}

std::uint8_t truncated_code(double value) {
  const auto above = std::ranges::upper_bound(kE2m1Magnitudes, std::abs(value));
  return static_cast<std::uint8_t>((above - kE2m1Magnitudes.begin() - 1) | (std::signbit(value) ? kE2m1Sign : 0));
}

/// `encode(block, value)` gives each code.
template <class Encode>
Matrix<std::uint8_t> encode_all(MatrixView<float> x, Encode encode) {
  Matrix<std::uint8_t> data(x.rows(), x.cols() / 2);
  for (std::size_t index = 0; index < x.size(); ++index) {
    const float value = x.data()[index];
    data.data()[index / 2] |= (std::isfinite(value) ? encode(index / kBlockSize, value) : kNanBlockCode)
                              << (index % 2 * 4);
  }
  return data;
}

double divided(float value, std::uint8_t scale) { return std::ldexp(static_cast<double>(value), kE8m0Bias - scale); }

}  // namespace

float block_maximum(std::span<const float> block) {
  std::uint32_t largest = 0;
  for (const float value : block) largest = std::max(largest, std::bit_cast<std::uint32_t>(value) & 0x7FFFFFFF);
  return std::bit_cast<float>(largest);
}

std::vector<std::uint8_t> Quantizer::scales(MatrixView<float> x) const {
  std::vector<std::uint8_t> result(x.size() / kBlockSize);
  for (std::size_t block = 0; block < result.size(); ++block) {
    const float amax = block_maximum(x.flat().subspan(block * kBlockSize, kBlockSize));
    const float seen = slip == QuantSlip::via_bf16 ? to_float(to_bf16(amax)) : amax;
    result[block] = std::isfinite(seen) ? scale_byte(seen, rules) : kE8m0Nan;
  }
  return result;
}

Quantized Quantizer::apply(MatrixView<float> x, int scale_offset) const {
  if (slip == QuantSlip::none && scale_offset == 0) return quantize(x, rules);
  Matrix<std::uint8_t> scale(x.rows(), x.cols() / kBlockSize);
  std::ranges::transform(scales(x), scale.data(), [&](int byte) { return std::clamp(byte + scale_offset, 0, 255); });
  const auto encode = [&](std::size_t block, float value) {
    switch (slip) {
      case QuantSlip::truncated:
        return truncated_code(divided(value, scale.data()[block]));
      case QuantSlip::unrounded_scale: {
        const float ratio = value / (block_maximum(x.flat().subspan(block * kBlockSize, kBlockSize)) / 6);
        return encode_e2m1(std::isnan(ratio) ? 0 : ratio);
      }
      case QuantSlip::via_bf16:
        value = to_float(to_bf16(value));
        break;
      case QuantSlip::none:
        break;
    }
    return encode_e2m1(divided(value, scale.data()[block]), rules.ties);
  };
  return {encode_all(x, encode), std::move(scale)};
}

std::vector<Quantizer> quantizers(const Convention& expected, std::string_view subject) {
  std::vector<Quantizer> result{{expected.rules, QuantSlip::none, &expected, {{"", std::string(expected.name)}}}};
  for (const Convention& convention : conventions()) {
    if (convention.name == expected.name) continue;
    Account account = difference(convention.rules, expected.rules, subject);
    account.names = {std::string(convention.name)};
    account.deed += fmt::format(", as {} does it", convention.name);
    account.fix += fmt::format(" If that quantiser is meant, pass --convention {}.", convention.name);
    result.push_back({convention.rules, QuantSlip::none, &convention, std::move(account), kFaultCost});
  }
  for (const ScaleRule scale : kScaleRules) {
    for (const TieRule ties : kTieRules) {
      const QuantRules rules{scale, ties};
      if (std::ranges::any_of(conventions(), [&](const Convention& each) { return each.rules == rules; })) continue;
      result.push_back({rules, QuantSlip::none, nullptr, difference(rules, expected.rules, subject), kUnnamedCost});
    }
  }
  const auto add_slip = [&](QuantSlip slip, const char* name, const char* deed, const char* fix) {
    result.push_back({expected.rules, slip, nullptr, {{name}, fmt::format("{} {}", subject, deed), fix}, kUnnamedCost});
  };
  add_slip(QuantSlip::truncated, "codes-truncated", "is quantised by rounding every element toward zero",
           "Round to the nearest E2M1 value.");
  add_slip(QuantSlip::unrounded_scale, "unrounded-scale",
           "is divided by amax / 6, but a power of two is stored as its scale", "Divide by the scale that is stored.");
  add_slip(QuantSlip::via_bf16, "double-rounding", "loses the bits below bf16's before it is quantised",
           "Round once, from the full value: the low bits decide what looks like a tie.");
  return result;
}

Matrix<std::uint8_t> encode_under(MatrixView<float> x, std::span<const std::uint8_t> scales, TieRule ties) {
  return encode_all(x,
                    [&](std::size_t block, float value) { return encode_e2m1(divided(value, scales[block]), ties); });
}

Matrix<float> probe_values(std::size_t rows, std::size_t k, std::size_t run) {
  Matrix<float> values(rows, k);
  const std::size_t blocks = values.size() / kBlockSize;
  for (std::size_t index = 0; index < blocks; ++index) {
    const std::size_t block = run * blocks + index;
    const float amax = kProbeMaxima[block % kProbeMaxima.size()];
    const int exponent = static_cast<int>(mixed(1, block) % 4) - 1;
    const std::size_t largest = mixed(2, block) % kBlockSize;
    for (std::size_t element = 0; element < kBlockSize; ++element) {
      const std::uint64_t random = mixed(block << 8, element);
      // Many sixteenths are ties; the finer steps tell rounding from truncation.
      const float steps = random % 4 == 0 ? 64 : 16;
      const float magnitude = static_cast<float>((random >> 8) % static_cast<unsigned>(amax * steps)) / steps;
      values.data()[index * kBlockSize + element] =
          std::ldexp(element == largest ? amax : magnitude, exponent) * ((random & 4) != 0 ? -1.0F : 1.0F);
    }
  }
  return values;
}

std::size_t probe_runs(std::size_t rows, std::size_t k) {
  const std::size_t blocks = rows * k / kBlockSize;
  return (2 * kProbeMaxima.size() + blocks - 1) / blocks;
}

}  // namespace mxv::diagnose
