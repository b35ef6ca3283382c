// The fast twin of quantize_block. Positive bf16 values are ordered as their bits are, and a power of two only adds to
// those bits, so a block is quantised by comparing 16-bit integers. Blocks at either end of the range go to the
// definition.

#include <algorithm>
#include <cstring>

#include "reference/float_environment.hpp"
#include "reference/quantize.hpp"
#include "support/cpu_path.hpp"

namespace mxv::reference {
namespace {

constexpr int kFractionBits = 7;
constexpr int kOne = to_bf16(1.0F).bits;
/// Between these maxima no midpoint is subnormal, and no convention makes an exception.
constexpr int kLeastOrdinaryAmax = to_bf16(0x1p-120F).bits;
constexpr int kMostOrdinaryAmax = to_bf16(0x1p120F).bits;
constexpr std::size_t kBatch = 32;

/// A convention as bit patterns, for a block whose scale is 1.
struct Steps {
  int scale_bias = 0;                   ///< The scale byte is (amax + scale_bias) >> 7.
  std::array<std::int16_t, 7> above{};  ///< The code is the number of these that the magnitude exceeds.
  std::int16_t signed_above = 0;        ///< The sign is kept where the magnitude exceeds this.
};

Steps steps_of(const QuantRules& rules) {
  const auto byte_of = [&](int bits) { return scale_byte(to_float(Bf16{static_cast<std::uint16_t>(bits)}), rules); };
  int first_raised = kOne + 1;
  while (byte_of(first_raised) == byte_of(kOne)) ++first_raised;
  Steps steps{.scale_bias = (byte_of(first_raised) << kFractionBits) - first_raised};
  for (std::size_t code = 0; code < steps.above.size(); ++code) {
    steps.above[code] = to_bf16(e2m1_midpoint(code)).bits - (tie_goes_up(code, rules.ties) ? 1 : 0);
  }
  steps.signed_above = rules.negative_zero == NegativeZero::never ? steps.above[0] : INT16_MIN;
  return steps;
}

std::uint8_t quantize_by_definition(const Bf16* x, const QuantRules& rules, std::uint8_t* packed) {
  std::array<float, kBlockSize> values{};
  std::transform(x, x + kBlockSize, values.begin(), [](Bf16 value) { return to_float(value); });
  return quantize_block(values, rules, {packed, kBlockBytes});
}

std::int16_t largest_magnitude(const Bf16* x) {
  std::int16_t amax = 0;
  for (std::size_t i = 0; i < kBlockSize; ++i) amax = std::max<std::int16_t>(amax, x[i].bits & 0x7FFF);
  return amax;
}

void encode_block(const Bf16* __restrict x, std::int16_t scale_offset, const Steps& steps,
                  std::uint16_t* __restrict codes) {
  const auto [above0, above1, above2, above3, above4, above5, above6] = steps.above;
  const std::int16_t signed_above = steps.signed_above;
  for (std::size_t i = 0; i < kBlockSize; ++i) {
    const auto scaled = static_cast<std::int16_t>((x[i].bits & 0x7FFF) - scale_offset);
    const std::uint16_t sign = scaled > signed_above ? x[i].bits >> 12 & kE2m1Sign : 0;
    codes[i] = sign + (scaled > above0) + (scaled > above1) + (scaled > above2) + (scaled > above3) +
               (scaled > above4) + (scaled > above5) + (scaled > above6);
  }
}

void pack_codes(const std::uint16_t* __restrict codes, std::size_t bytes, std::uint8_t* __restrict packed) {
  for (std::size_t i = 0; i < bytes; ++i) {
    std::uint32_t pair = 0;
    std::memcpy(&pair, codes + 2 * i, sizeof pair);
    packed[i] = static_cast<std::uint8_t>(pair | pair >> 12);
  }
}

/// Works in passes over a few blocks, so that no block waits for the one before it.
void quantize_blocks(std::span<const Bf16> x, const QuantRules& rules, Steps steps, std::uint8_t* data,
                     std::uint8_t* scale) {
  // microxcaling drops the sign of what underflows float32, which a large scale can make of a value that is not zero.
  const bool signs_underflow = rules.negative_zero == NegativeZero::unless_underflow;
  const std::size_t blocks = x.size() / kBlockSize;
  for (std::size_t first = 0; first < blocks; first += kBatch) {
    const std::size_t count = std::min(kBatch, blocks - first);
    const Bf16* batch = &x[first * kBlockSize];
    std::array<std::int16_t, kBatch> amax;
    alignas(64) std::array<std::uint16_t, kBatch * kBlockSize> codes;
    for (std::size_t i = 0; i < count; ++i) amax[i] = largest_magnitude(batch + i * kBlockSize);
    for (std::size_t i = 0; i < count; ++i) {
      const int byte = amax[i] == 0 ? 0 : (amax[i] + steps.scale_bias) >> kFractionBits;
      const int scale_offset = amax[i] == 0 ? 0 : (byte << kFractionBits) - kOne;
      if (signs_underflow) steps.signed_above = static_cast<std::int16_t>(-scale_offset);
      scale[first + i] = static_cast<std::uint8_t>(byte);
      encode_block(batch + i * kBlockSize, static_cast<std::int16_t>(scale_offset), steps, &codes[i * kBlockSize]);
    }
    pack_codes(codes.data(), count * kBlockBytes, data + first * kBlockBytes);
    const int most = signs_underflow ? to_bf16(0x1p16F).bits : kMostOrdinaryAmax;
    const bool raised = rules.tiny == TinyBlocks::amax_raised;
    const int least = raised ? to_bf16(kLeastRaisedAmax).bits + 1 : kLeastOrdinaryAmax;
    for (std::size_t i = 0; i < count; ++i) {
      if ((amax[i] != 0 || raised) && (amax[i] < least || amax[i] > most)) {
        scale[first + i] = quantize_by_definition(batch + i * kBlockSize, rules, data + (first + i) * kBlockBytes);
      }
    }
  }
}

}  // namespace

void quantize_into(std::span<const Bf16> x, const QuantRules& rules, std::uint8_t* data, std::uint8_t* scale) {
  const DefaultFloatEnvironment environment;
  PerCpuPath<quantize_blocks>::select()(x, rules, steps_of(rules), data, scale);
}

}  // namespace mxv::reference
