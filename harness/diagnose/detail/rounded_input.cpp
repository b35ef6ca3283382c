#include "diagnose/detail/rounded_input.hpp"

#include <fmt/core.h>

#include <map>

#include "diagnose/wording.hpp"

namespace mxv::diagnose {
namespace {

using namespace reference;

/// The least and the largest magnitude that round to that of `value` in `type`.
std::pair<double, double> magnitudes_behind(float value, const ElementFormat& type) {
  const std::uint32_t code = encode(type, std::abs(value));
  const auto halfway_to = [&](std::uint32_t other) { return (std::abs(value) + decode(type, other)) / 2; };
  return {halfway_to(code == 0 ? 0 : code - 1), halfway_to(code + 1)};
}

bool scales_fit(MatrixView<float> x, QuantizedView actual, const ElementFormat& type, const QuantRules& rules) {
  for (std::size_t block = 0; block < actual.scale.size(); ++block) {
    const auto [least, most] = magnitudes_behind(block_maximum(x.flat().subspan(block * kBlockSize, kBlockSize)), type);
    const std::uint8_t byte = actual.scale.data()[block];
    if (byte < scale_byte(least, rules, *actual.format) || byte > scale_byte(most, rules, *actual.format)) return false;
  }
  return true;
}

bool codes_fit(MatrixView<float> x, QuantizedView actual, const ElementFormat& type) {
  const ElementFormat& format = *actual.format;
  std::map<double, double> result_of_doubtful;
  bool differ_for_equal_values = false;
  for (std::size_t index = 0; index < x.size(); ++index) {
    const float value = x.data()[index];
    const double scale = decode_e8m0(actual.scale.data()[index / kBlockSize]);
    const auto [least, most] = magnitudes_behind(value, type);
    const double low = decode(format, encode(format, least / scale));
    const double high = decode(format, encode(format, most / scale));
    const double got = decode(format, code_at(format, actual.data.data(), index)) * (value < 0 ? -1 : 1);
    if (!(low <= got && got <= high)) return false;
    if (low != high) differ_for_equal_values |= result_of_doubtful.try_emplace(value / scale, got).first->second != got;
  }
  return differ_for_equal_values;
}

}  // namespace

std::optional<Cause> find_rounded_input(MatrixView<float> x, QuantizedView actual,
                                        std::span<const Quantizer> quantizers) {
  for (const ElementFormat* type : {&kBf16, &kF16}) {
    const auto is_of_type = [&](float value) { return std::isfinite(value) && round_to(*type, value) == value; };
    if (!std::ranges::all_of(x.flat(), is_of_type) || !codes_fit(x, actual, *type)) continue;
    const Description rounded{
        {"input-rounded"},
        fmt::format("the kernel quantised wider values, and the input given is their rounding to {}", type->name),
        fmt::format("Dump the input as float32; or, if the reference rounds to {} before it quantises, do so too.",
                    type->name)};
    for (const Quantizer& quantizer : quantizers) {
      if (quantizer.convention == nullptr || !scales_fit(x, actual, *type, quantizer.rules)) continue;
      return to_cause(
          together({&rounded, &quantizer.description}),
          fmt::format("some value that rounds to the input gives each of the {}, and equal inputs got different codes",
                      counted(x.size(), "code")));
    }
  }
  return std::nullopt;
}

}  // namespace mxv::diagnose
