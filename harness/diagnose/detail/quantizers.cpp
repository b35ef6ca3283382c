#include "diagnose/detail/quantizers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "diagnose/detail/arrangement/candidates.hpp"
#include "diagnose/detail/scatter.hpp"
#include "diagnose/wording.hpp"

namespace mxv::diagnose {
namespace {

using namespace reference;

/// A quantiser with no name costs more than a convention, so that a convention that fits is preferred.
constexpr int kUnnamedCost = kFaultCost + 1;

/// A mantissa on or between each of the scale rules' thresholds.
constexpr std::array kProbeMaxima{1.625F, 1.25F, 1.75F, 1.5F, 1.0F, 1.875F};

std::string formula_of(const QuantRules& rules, const ElementFormat& format) {
  std::string floor = fmt::format("floor(log2(amax)) - {}", format.most_exponent());
  const auto stepping_at = [&](double mantissa) {
    return fmt::format("{}, plus 1 where amax's mantissa is {} or more", floor, mantissa);
  };
  switch (rules.scale) {
    case ScaleRule::floor:
      return floor;
    case ScaleRule::even:
      return stepping_at(2 - power_of_two(-1 - (rules.even_as_in_fp4 ? 1 : format.mantissa_bits)));
    case ScaleRule::rceil:
      return fmt::format("ceil(log2(amax / {}))", largest(format));
    case ScaleRule::nearest:
      return stepping_at(1.5);
    case ScaleRule::ceil:
      return fmt::format("ceil(log2(amax)) - {}", format.most_exponent());
    case ScaleRule::rfloor:
      break;
  }
  return fmt::format("floor(log2(amax / {}))", largest(format));
}

const char* direction_of(TieRule rule) {
  if (rule == TieRule::even) return "to even";
  return rule == TieRule::away ? "away from zero" : "toward zero";
}

std::string tie_examples(TieRule rule, const ElementFormat& format) {
  constexpr std::uint32_t kExamples = 7;
  const std::uint32_t first = format == kMxfp4 ? 0 : encode(format, 1);
  std::vector<std::string> ties;
  std::vector<std::string> results;
  for (std::uint32_t code = first; code < first + kExamples; ++code) {
    const double tie = (decode(format, code) + decode(format, code + 1)) / 2;
    ties.push_back(fmt::format("{:g}", tie));
    results.push_back(fmt::format("{:g}", decode(format, encode(format, tie, rule))));
  }
  return listed(ties) + " become " + listed(results);
}

/// Names the rules that differ.
Description difference(const QuantRules& rules, const QuantRules& expected, std::string_view subject,
                       const ElementFormat& format) {
  std::vector<std::string> names;
  std::vector<std::string> clauses;
  std::vector<std::string> fixes;
  if (formula_of(rules, format) != formula_of(expected, format)) {
    names.push_back(fmt::format("scale-rule-{}", name_of(rules.scale)));
    clauses.push_back(rules.scale == expected.scale ? "the scale exponent " + formula_of(rules, format)
                                                    : fmt::format("the scale rule {} in place of {}",
                                                                  name_of(rules.scale), name_of(expected.scale)));
    fixes.push_back(fmt::format("The scale's exponent must be {}.", formula_of(expected, format)));
  }
  if (rules.ties != expected.ties) {
    names.push_back(rules.ties == TieRule::toward_zero ? "ties-toward-zero"
                                                       : fmt::format("ties-{}", name_of(rules.ties)));
    clauses.push_back(
        fmt::format("ties rounded {} rather than {}", direction_of(rules.ties), direction_of(expected.ties)));
    fixes.push_back(fmt::format("Round ties {}: after scaling, {}.", direction_of(expected.ties),
                                tie_examples(expected.ties, format)));
  }
  if (names.empty()) {
    names.emplace_back("extreme-blocks");
    clauses.emplace_back("the expected rules, but another treatment of the smallest or largest blocks");
    fixes.emplace_back("See how the expected convention treats blocks whose scale byte is near 0 or 254.");
  }
  return {{joined(names, "+")}, fmt::format("{} is quantised with {}", subject, listed(clauses)), joined(fixes, " ")};
}

struct FaultWords {
  QuantFault fault;
  const char* name;
  const char* clause;  ///< It takes the subject, and the largest value of the format.
  const char* fix;
};

constexpr FaultWords unrounded(QuantFault fault) {
  return {fault, "unrounded-scale", "{0} is divided by amax / {1}, but a power of two is stored as its scale",
          "Divide by the scale that is stored."};
}

constexpr std::array kFaults{
    FaultWords{QuantFault::truncated, "codes-truncated", "{0} is quantised by rounding every element toward zero",
               "Round to the nearest code."},
    unrounded(QuantFault::unrounded_scale),
    unrounded(QuantFault::unrounded_reciprocal),
    unrounded(QuantFault::unrounded_factor),
    FaultWords{QuantFault::via_bf16, "double-rounding", "{0} loses the bits below bf16's before it is quantised",
               "Round once, from the full value: the low bits decide what looks like a tie."},
    FaultWords{QuantFault::flushed, "subnormals-flushed", "{0} is quantised without subnormal codes",
               "Keep the codes whose exponent field is 0."},
    FaultWords{QuantFault::unsaturated, "unsaturated",
               "{0} is quantised without saturating, so scaled values beyond {1} become Inf or NaN",
               "Clamp each scaled value to the largest code before converting it."}};

/// `encode(block, value)` gives each code.
template <class Encode>
Matrix<std::uint8_t> encode_all(MatrixView<float> x, const ElementFormat& format, Encode encode) {
  Matrix<std::uint8_t> data(x.rows(), format.bytes_for(x.cols()));
  for (std::size_t index = 0; index < x.size(); ++index) {
    const float value = x.data()[index];
    set_code(format, data.data(), index, std::isfinite(value) ? encode(index / kBlockSize, value) : kNanBlockCode);
  }
  return data;
}

/// `value` over amax / (the largest code), in the order of float32 operations that `fault` names.
float over_unrounded_scale(QuantFault fault, float value, float amax, const ElementFormat& format) {
  const auto most = static_cast<float>(largest(format));
  const float ratio = fault == QuantFault::unrounded_scale        ? value / (amax / most)
                      : fault == QuantFault::unrounded_reciprocal ? value * (1 / (amax / most))
                                                                  : value * (most / amax);
  return std::isnan(ratio) ? 0 : ratio;
}

std::uint32_t faulty_code(QuantFault fault, double scaled, TieRule ties, const ElementFormat& format) {
  const std::uint32_t code = encode(format, scaled, ties);
  const std::uint32_t magnitude = code % format.sign_bit();
  if (fault == QuantFault::truncated && std::abs(decode(format, code)) > std::abs(scaled)) return code - 1;
  if (fault == QuantFault::flushed && magnitude >> format.mantissa_bits == 0) return code - magnitude;
  if (fault == QuantFault::unsaturated && std::abs(round_to(format, scaled)) > largest(format)) return code + 1;
  return code;
}

double divided(float value, std::uint8_t scale) { return value * power_of_two(kE8m0Bias - scale); }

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
    const float seen = fault == QuantFault::via_bf16 ? to_float(to_bf16(amax)) : amax;
    result[block] = std::isfinite(seen) ? scale_byte(seen, rules, *format) : kE8m0Nan;
  }
  return result;
}

Quantized Quantizer::apply(MatrixView<float> x, int scale_offset) const {
  if (fault == QuantFault::none && scale_offset == 0) return quantize(x, rules, *format);
  Matrix<std::uint8_t> scale(x.rows(), x.cols() / kBlockSize);
  std::ranges::transform(scales(x), scale.data(), [&](int byte) { return std::clamp(byte + scale_offset, 0, 255); });
  std::vector<float> maxima(scale.size());
  for (std::size_t block = 0; block < maxima.size(); ++block)
    maxima[block] = block_maximum(x.flat().subspan(block * kBlockSize, kBlockSize));
  const bool is_unrounded = fault == QuantFault::unrounded_scale || fault == QuantFault::unrounded_reciprocal ||
                            fault == QuantFault::unrounded_factor;
  const auto code_of = [&](std::size_t block, float value) {
    if (fault == QuantFault::via_bf16) value = to_float(to_bf16(value));
    const double scaled =
        is_unrounded ? over_unrounded_scale(fault, value, maxima[block], *format) : divided(value, scale.data()[block]);
    return faulty_code(fault, scaled, rules.ties, *format);
  };
  return {encode_all(x, *format, code_of), std::move(scale), format};
}

std::vector<Quantizer> quantizers(const Convention& expected, std::string_view subject, const ElementFormat& format) {
  std::vector<Quantizer> result{
      {expected.rules, &format, QuantFault::none, &expected, {{"", std::string(expected.name)}}}};
  for (const Convention& convention : conventions()) {
    if (convention.name == expected.name) continue;
    Description description = difference(convention.rules, expected.rules, subject, format);
    description.names = {std::string(convention.name)};
    description.clause += fmt::format(", as {} does it", convention.name);
    description.fix += fmt::format(" If that quantiser is meant, pass --convention {}.", convention.name);
    result.push_back({convention.rules, &format, QuantFault::none, &convention, std::move(description), kFaultCost});
  }
  for (const ScaleRule scale : kScaleRules) {
    for (const TieRule ties : kTieRules) {
      const QuantRules rules{scale, ties};
      if (std::ranges::any_of(conventions(), [&](const Convention& each) { return each.rules == rules; })) continue;
      result.push_back({rules, &format, QuantFault::none, nullptr, difference(rules, expected.rules, subject, format),
                        kUnnamedCost});
    }
  }
  for (const FaultWords& words : kFaults) {
    if (words.fault == QuantFault::unsaturated && format.specials == Specials::none) continue;
    const Description alone{{words.name}, fmt::format(fmt::runtime(words.clause), subject, largest(format)), words.fix};
    // Flushing comes last, since on a few values it looks like a wrong rounding.
    result.push_back({expected.rules, &format, words.fault, nullptr, alone,
                      kUnnamedCost + (words.fault == QuantFault::flushed ? 1 : 0)});
    for (const ScaleRule scale : kScaleRules) {
      const QuantRules rules{scale, expected.rules.ties};
      if (formula_of(rules, format) == formula_of(expected.rules, format)) continue;
      const Description rule = difference(rules, expected.rules, "it", format);
      Description both = together({&alone, &rule});
      both.names.emplace_back(words.name);
      result.push_back({rules, &format, words.fault, nullptr, std::move(both), kUnnamedCost + kFaultCost});
    }
  }
  return result;
}

Matrix<std::uint8_t> encode_under(MatrixView<float> x, std::span<const std::uint8_t> scales, TieRule ties,
                                  const ElementFormat& format) {
  return encode_all(
      x, format, [&](std::size_t block, float value) { return encode(format, divided(value, scales[block]), ties); });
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
