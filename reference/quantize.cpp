#include "reference/quantize.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "reference/float_environment.hpp"
#include "support/error.hpp"

namespace mxv::reference {
namespace {

/// What the rule adds to floor(log2(amax)), given amax's significand, which is from 1 to below 2.
int exponent_step(double significand, const QuantRules& rules, const ElementFormat& format) {
  const double largest_significand = largest(format) * power_of_two(-format.most_exponent());
  switch (rules.scale) {
    case ScaleRule::floor:
      return 0;
    case ScaleRule::even:
      return significand >= 2 - power_of_two(-1 - (rules.even_as_in_fp4 ? 1 : format.mantissa_bits)) ? 1 : 0;
    case ScaleRule::rceil:
      return significand > largest_significand ? 1 : 0;
    case ScaleRule::nearest:
      return significand >= 1.5 ? 1 : 0;
    case ScaleRule::ceil:
      return significand > 1 ? 1 : 0;
    case ScaleRule::rfloor:
      return significand >= largest_significand ? 0 : -1;
  }
  throw InputError("unknown scale rule");
}

/// log2 of the power of two that the rule rounds `amax` to.
int rounded_exponent(double amax, const QuantRules& rules, const ElementFormat& format) {
  return exponent_of(amax) + exponent_step(amax * power_of_two(-exponent_of(amax)), rules, format);
}

bool is_huge(float amax, const QuantRules& rules, const ElementFormat& format) {
  return amax >= 0x1p127F && std::isfinite(amax) && rounded_exponent(amax, rules, format) > kF32.most_exponent();
}

std::uint32_t element_code(double scaled, const QuantRules& rules, const ElementFormat& format) {
  const std::uint32_t code = encode(format, scaled, rules.ties);
  if (code != format.sign_bit() || rules.negative_zero == NegativeZero::kept) return code;
  return rules.negative_zero == NegativeZero::unless_underflow && -scaled > 0x1p-150 ? code : 0;
}

template <class T>
Matrix<std::uint8_t> packed_values(const ElementFormat& format, MatrixView<T> values) {
  const DefaultFloatEnvironment environment;
  Matrix<std::uint8_t> bytes(values.rows(), format.bytes_for(values.cols()));
  const std::uint32_t infinity = format.largest_code() + 1;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const float value = round_to(format, to_float(values.data()[i]));
    const std::uint32_t code = std::isnan(value) ? infinity | 1U << (format.mantissa_bits - 1)
                                                 : encode(format, value) + (std::isinf(value) ? 1 : 0);
    set_code(format, bytes.data(), i, code);
  }
  return bytes;
}

template <class T>
Quantized quantize_matrix(MatrixView<T> x, const QuantRules& rules, const ElementFormat& format) {
  if (x.cols() % kBlockSize != 0) {
    throw InputError(fmt::format("cannot quantise rows of {} elements: K must be a multiple of 32", x.cols()));
  }
  if (!format.scaled) return {packed_values(format, x), {x.rows(), 0}, &format};
  Quantized result{Matrix<std::uint8_t>::uninitialized(x.rows(), format.bytes_for(x.cols())),
                   Matrix<std::uint8_t>::uninitialized(x.rows(), x.cols() / kBlockSize), &format};
  if constexpr (std::is_same_v<T, Bf16>) {
    if (format == kMxfp4) {
      quantize_into(x.flat(), rules, result.data.data(), result.scale.data());
      return result;
    }
  }
  const DefaultFloatEnvironment environment;
  for (std::size_t block = 0; block < result.scale.size(); ++block) {
    std::array<float, kBlockSize> values{};
    for (std::size_t i = 0; i < kBlockSize; ++i) values[i] = to_float(x.data()[block * kBlockSize + i]);
    result.scale.data()[block] =
        quantize_block(values, rules, result.data.flat().subspan(block * format.block_bytes()), format);
  }
  return result;
}

template <class T>
QuantizedView bytes_as(const ElementFormat& format, MatrixView<T> x) {
  return {{reinterpret_cast<const std::uint8_t*>(x.data()), x.rows(), x.cols() * sizeof(T)},
          {nullptr, x.rows(), 0},
          &format};
}

}  // namespace

QuantizedView unquantized(MatrixView<Bf16> x) { return bytes_as(kBf16, x); }
QuantizedView unquantized(MatrixView<F16> x) { return bytes_as(kF16, x); }

void require_consistent(QuantizedView matrix, std::string_view what) {
  const std::size_t block_bytes = matrix.format->block_bytes();
  if (!matrix.format->scaled) {
    if (matrix.data.cols() % block_bytes == 0) return;
    throw InputError(fmt::format("{} has K = {}, but K must be a multiple of 32", what, matrix.k()));
  }
  if (matrix.data.rows() != matrix.scale.rows() || matrix.data.cols() != matrix.scale.cols() * block_bytes) {
    throw InputError(
        fmt::format("{} has {}x{} bytes of codes but {}x{} scales; in {}, each {} bytes of a row need one scale", what,
                    matrix.data.rows(), matrix.data.cols(), matrix.scale.rows(), matrix.scale.cols(),
                    matrix.format->name, block_bytes));
  }
}

std::uint8_t scale_byte(float amax, const QuantRules& rules, const ElementFormat& format) {
  if (!std::isfinite(amax)) return kE8m0Nan;
  if (rules.tiny == TinyBlocks::amax_raised) amax = std::max(amax, kLeastRaisedAmax);
  if (amax == 0) return 0;
  if (rules.huge != HugeBlocks::ordinary && is_huge(amax, rules, format))
    return rules.huge == HugeBlocks::nan ? kE8m0Nan : 254;
  const double over_range = amax * power_of_two(-format.most_exponent());
  if (rules.tiny == TinyBlocks::rounded_down && over_range < 0x1p-126) return over_range > 0x1p-127 ? 1 : 0;
  const std::uint8_t byte = encode_e8m0(rounded_exponent(amax, rules, format) - format.most_exponent());
  return byte == 0 && rules.tiny == TinyBlocks::at_least_one ? 1 : byte;
}

std::uint8_t quantize_block(std::span<const float, kBlockSize> x, const QuantRules& rules,
                            std::span<std::uint8_t> packed, const ElementFormat& format) {
  float amax = 0;
  for (const float value : x) amax = std::isnan(value) ? HUGE_VALF : std::max(amax, std::abs(value));
  const std::uint8_t byte = scale_byte(amax, rules, format);
  const bool zeroed = (byte == 0 && rules.tiny == TinyBlocks::zeroed) ||
                      (rules.huge == HugeBlocks::zeroed && is_huge(amax, rules, format));
  const double multiplier = zeroed ? 0 : 1 / decode_e8m0(byte);
  std::fill_n(packed.begin(), format.block_bytes(), 0);
  for (std::size_t i = 0; i < kBlockSize; ++i)
    set_code(format, packed.data(), i,
             byte == kE8m0Nan ? kNanBlockCode : element_code(x[i] * multiplier, rules, format));
  return byte;
}

Quantized quantize(MatrixView<Bf16> x, const QuantRules& rules, const ElementFormat& format) {
  return quantize_matrix(x, rules, format);
}
Quantized quantize(MatrixView<F16> x, const QuantRules& rules, const ElementFormat& format) {
  return quantize_matrix(x, rules, format);
}
Quantized quantize(MatrixView<float> x, const QuantRules& rules, const ElementFormat& format) {
  return quantize_matrix(x, rules, format);
}

Matrix<std::uint8_t> pack_values(const ElementFormat& format, MatrixView<float> values) {
  return packed_values(format, values);
}

Matrix<float> unpack_values(const ElementFormat& format, MatrixView<std::uint8_t> bytes) {
  const DefaultFloatEnvironment environment;
  auto values = Matrix<float>::uninitialized(bytes.rows(), format.elements_in(bytes.cols()));
  for (std::size_t i = 0; i < values.size(); ++i)
    values.data()[i] = static_cast<float>(decode(format, code_at(format, bytes.data(), i)));
  return values;
}

Matrix<float> dequantize(QuantizedView x) {
  require_consistent(x, "the matrix");
  if (!x.format->scaled) return unpack_values(*x.format, x.data);
  const DefaultFloatEnvironment environment;
  const ElementFormat& format = *x.format;
  std::array<float, 256> values{};
  for (std::uint32_t code = 0; code < 2 * format.sign_bit(); ++code)
    values[code] = static_cast<float>(decode(format, code));
  auto result = Matrix<float>::uninitialized(x.rows(), x.k());
  for (std::size_t block = 0; block < x.scale.size(); ++block) {
    const auto scale = static_cast<float>(decode_e8m0(x.scale.data()[block]));
    const auto codes = block_codes(format, x.data.data() + block * format.block_bytes());
    for (std::size_t i = 0; i < kBlockSize; ++i) result.data()[block * kBlockSize + i] = values[codes[i]] * scale;
  }
  return result;
}

}  // namespace mxv::reference
