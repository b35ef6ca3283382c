#include "reference/quantize.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "reference/float_environment.hpp"
#include "support/error.hpp"

namespace mxv::reference {
namespace {

constexpr float kHugeAmax = 0x1.Cp127F;

/// The rule alone, before any clamp, for amax = fraction * 2^exponent with 1 <= fraction < 2.
int unclamped_scale_exponent(float fraction, int exponent, ScaleRule rule) {
  switch (rule) {
    case ScaleRule::floor:
      return exponent - 2;
    case ScaleRule::even:
      return exponent - (fraction >= 1.75F ? 1 : 2);
    case ScaleRule::rceil:
      return exponent - (fraction > 1.5F ? 1 : 2);
    case ScaleRule::nearest:
      return exponent - (fraction >= 1.5F ? 1 : 2);
    case ScaleRule::ceil:
      return exponent - (fraction > 1 ? 1 : 2);
    case ScaleRule::rfloor:
      return exponent - (fraction >= 1.5F ? 2 : 3);
  }
  throw InputError("unknown scale rule");
}

std::uint8_t element_code(double scaled, const QuantRules& rules) {
  const std::uint8_t code = encode_e2m1(scaled, rules.ties);
  if (code != kE2m1Sign || rules.negative_zero == NegativeZero::kept) return code;
  return rules.negative_zero == NegativeZero::unless_underflow && -scaled > 0x1p-150 ? kE2m1Sign : 0;
}

template <class T>
Quantized quantize_matrix(MatrixView<T> x, const QuantRules& rules) {
  if (x.cols() % kBlockSize != 0) {
    throw InputError(fmt::format("cannot quantise rows of {} elements: K must be a multiple of 32", x.cols()));
  }
  Quantized result{Matrix<std::uint8_t>::uninitialized(x.rows(), x.cols() / 2),
                   Matrix<std::uint8_t>::uninitialized(x.rows(), x.cols() / kBlockSize)};
  if constexpr (std::is_same_v<T, Bf16>) {
    quantize_into(x.flat(), rules, result.data.data(), result.scale.data());
  } else {
    const DefaultFloatEnvironment environment;
    for (std::size_t block = 0; block < result.scale.size(); ++block) {
      std::array<float, kBlockSize> values{};
      for (std::size_t i = 0; i < kBlockSize; ++i) values[i] = to_float(x.data()[block * kBlockSize + i]);
      result.scale.data()[block] =
          quantize_block(values, rules, result.data.flat().subspan(block * kBlockBytes).template first<kBlockBytes>());
    }
  }
  return result;
}

}  // namespace

void require_consistent(QuantizedView matrix, std::string_view what) {
  if (matrix.data.rows() != matrix.scale.rows() || matrix.data.cols() != matrix.scale.cols() * kBlockBytes) {
    throw InputError(fmt::format("{} has {}x{} bytes of codes but {}x{} scales; each 16 bytes of a row need one scale",
                                 what, matrix.data.rows(), matrix.data.cols(), matrix.scale.rows(),
                                 matrix.scale.cols()));
  }
}

std::uint8_t scale_byte(float amax, const QuantRules& rules) {
  if (!std::isfinite(amax)) return kE8m0Nan;
  if (amax == 0) return 0;
  if (amax >= kHugeAmax && rules.huge != HugeBlocks::ordinary) return rules.huge == HugeBlocks::nan ? kE8m0Nan : 254;
  if (amax < 0x1p-124F && rules.tiny == TinyBlocks::rounded_down) return amax > 0x1p-125F ? 1 : 0;
  const int exponent = std::ilogb(amax);
  const std::uint8_t byte = encode_e8m0(unclamped_scale_exponent(std::scalbn(amax, -exponent), exponent, rules.scale));
  return byte == 0 && rules.tiny == TinyBlocks::at_least_one ? 1 : byte;
}

std::uint8_t quantize_block(std::span<const float, kBlockSize> x, const QuantRules& rules,
                            std::span<std::uint8_t, kBlockBytes> packed) {
  float amax = 0;
  for (const float value : x) amax = std::isnan(value) ? HUGE_VALF : std::max(amax, std::abs(value));
  const std::uint8_t byte = scale_byte(amax, rules);
  const bool zeroed =
      (byte == 0 && rules.tiny == TinyBlocks::zeroed) || (amax >= kHugeAmax && rules.huge == HugeBlocks::zeroed);
  const double multiplier = zeroed ? 0 : 1 / decode_e8m0(byte);
  const auto code = [&](float value) {
    return byte == kE8m0Nan ? kNanBlockCode : element_code(value * multiplier, rules);
  };
  for (std::size_t i = 0; i < kBlockBytes; ++i) packed[i] = code(x[2 * i]) | code(x[2 * i + 1]) << 4;
  return byte;
}

Quantized quantize(MatrixView<Bf16> x, const QuantRules& rules) { return quantize_matrix(x, rules); }
Quantized quantize(MatrixView<F16> x, const QuantRules& rules) { return quantize_matrix(x, rules); }
Quantized quantize(MatrixView<float> x, const QuantRules& rules) { return quantize_matrix(x, rules); }

Matrix<float> dequantize(QuantizedView x) {
  require_consistent(x, "the matrix");
  const DefaultFloatEnvironment environment;
  auto result = Matrix<float>::uninitialized(x.rows(), x.k());
  for (std::size_t block = 0; block < x.scale.size(); ++block) {
    const auto scale = static_cast<float>(decode_e8m0(x.scale.data()[block]));
    std::array<float, 16> values{};
    for (std::uint8_t code = 0; code < 16; ++code) values[code] = decode_e2m1(code) * scale;
    for (std::size_t i = block * kBlockSize; i < (block + 1) * kBlockSize; ++i) {
      result.data()[i] = values[code_at(x.data.data(), i)];
    }
  }
  return result;
}

}  // namespace mxv::reference
