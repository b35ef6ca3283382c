#pragma once

#include <cstdint>
#include <span>

#include "reference/convention.hpp"
#include "reference/element_format.hpp"
#include "reference/matrix.hpp"

namespace mxv::reference {

/// An R x K matrix of codes and scales, row-major and unpadded. In bf16 or f16 it has no scales: see `unquantized`.
struct QuantizedView {
  MatrixView<std::uint8_t> data;   ///< R x format->bytes_for(K). In MXFP4, the even element is in the low nibble.
  MatrixView<std::uint8_t> scale;  ///< R x K/32.
  const ElementFormat* format = &kMxfp4;

  std::size_t rows() const { return data.rows(); }
  std::size_t k() const { return format->elements_in(data.cols()); }
  std::uint32_t code(std::size_t row, std::size_t index) const { return code_at(*format, data.row(row).data(), index); }
  std::uint8_t scale_at(std::size_t row, std::size_t block) const {
    return format->scaled ? scale(row, block) : kE8m0Bias;
  }
  /// Exact.
  double value(std::size_t row, std::size_t index) const {
    return decode(*format, code(row, index)) * decode_e8m0(scale_at(row, index / kBlockSize));
  }
  QuantizedView row_range(std::size_t first, std::size_t count) const {
    return {data.row_range(first, count), scale.row_range(first, count), format};
  }
};

struct Quantized {
  Matrix<std::uint8_t> data;
  Matrix<std::uint8_t> scale;
  const ElementFormat* format = &kMxfp4;

  /// Every byte is 0.
  static Quantized zeros(std::size_t rows, std::size_t k, const ElementFormat& format = kMxfp4) {
    return {{rows, format.bytes_for(k)}, {rows, format.scaled ? k / kBlockSize : 0}, &format};
  }

  QuantizedView view() const { return {data, scale, format}; }
  operator QuantizedView() const { return view(); }
  bool operator==(const Quantized&) const = default;
};

/// An A that is multiplied as it is, in the caller's memory.
QuantizedView unquantized(MatrixView<Bf16> x);
QuantizedView unquantized(MatrixView<F16> x);

/// Throws InputError, calling the matrix `what`, unless its rows are whole blocks, each with a scale if it needs one.
void require_consistent(QuantizedView matrix, std::string_view what);

/// Producers disagree on NaN and Inf, so there is one policy for all: a block that holds either gets scale byte 255
/// (NaN) and this code throughout, as torchao gives it in MXFP4.
inline constexpr std::uint8_t kNanBlockCode = 3;

/// The scale byte of a block whose largest magnitude is `amax`.
std::uint8_t scale_byte(float amax, const QuantRules& rules, const ElementFormat& format = kMxfp4);

/// The definition of quantising, slow and plain. It fills format.block_bytes() of `packed`, and returns the scale byte.
std::uint8_t quantize_block(std::span<const float, kBlockSize> x, const QuantRules& rules,
                            std::span<std::uint8_t> packed, const ElementFormat& format = kMxfp4);

/// Quantises whole blocks to MXFP4, fast, into the caller's memory: x.size() / 2 bytes and x.size() / 32 scales.
void quantize_into(std::span<const Bf16> x, const QuantRules& rules, std::uint8_t* data, std::uint8_t* scale);

/// Throws InputError unless the width is a multiple of 32. To bf16 or f16, it only rounds each value.
Quantized quantize(MatrixView<Bf16> x, const QuantRules& rules, const ElementFormat& format = kMxfp4);
Quantized quantize(MatrixView<F16> x, const QuantRules& rules, const ElementFormat& format = kMxfp4);
Quantized quantize(MatrixView<float> x, const QuantRules& rules, const ElementFormat& format = kMxfp4);

/// Exact, but for overflow to infinity. Scale byte 255 gives NaN.
Matrix<float> dequantize(QuantizedView x);

/// Between the bytes of bf16, f16 or f32 values, row by row, and floats. Packing rounds to nearest even.
Matrix<float> unpack_values(const ElementFormat& format, MatrixView<std::uint8_t> bytes);
Matrix<std::uint8_t> pack_values(const ElementFormat& format, MatrixView<float> values);

}  // namespace mxv::reference
