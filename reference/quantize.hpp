#pragma once

#include <cstdint>
#include <span>

#include "reference/convention.hpp"
#include "reference/formats.hpp"
#include "reference/matrix.hpp"

namespace mxv::reference {

/// An R x K matrix in MXFP4, row-major and unpadded.
struct QuantizedView {
  MatrixView<std::uint8_t> data;   ///< R x K/2, the even element in the low nibble.
  MatrixView<std::uint8_t> scale;  ///< R x K/32.

  std::size_t rows() const { return data.rows(); }
  std::size_t k() const { return data.cols() * 2; }
  std::uint8_t code(std::size_t row, std::size_t index) const { return code_at(data.row(row).data(), index); }
};

struct Quantized {
  Matrix<std::uint8_t> data;
  Matrix<std::uint8_t> scale;

  QuantizedView view() const { return {data, scale}; }
  operator QuantizedView() const { return view(); }
  bool operator==(const Quantized&) const = default;
};

/// Throws InputError, calling the matrix `what`, unless there is one scale for every 16 bytes of each row.
void require_consistent(QuantizedView matrix, std::string_view what);

/// Producers disagree on NaN and Inf, so there is one policy for all: a block that holds either gets scale byte 255
/// (NaN) and this code throughout, as in torchao.
inline constexpr std::uint8_t kNanBlockCode = 3;

/// The scale byte of a block whose largest magnitude is `amax`.
std::uint8_t scale_byte(float amax, const QuantRules& rules);

/// The definition of quantising, slow and plain. Returns the scale byte.
std::uint8_t quantize_block(std::span<const float, kBlockSize> x, const QuantRules& rules,
                            std::span<std::uint8_t, kBlockBytes> packed);

/// Quantises whole blocks, fast, into the caller's memory: x.size() / 2 bytes and x.size() / 32 scales.
void quantize_into(std::span<const Bf16> x, const QuantRules& rules, std::uint8_t* data, std::uint8_t* scale);

/// Throws InputError unless the width is a multiple of 32.
Quantized quantize(MatrixView<Bf16> x, const QuantRules& rules);
Quantized quantize(MatrixView<F16> x, const QuantRules& rules);
Quantized quantize(MatrixView<float> x, const QuantRules& rules);

/// Exact, but for overflow to infinity. Scale byte 255 gives NaN.
Matrix<float> dequantize(QuantizedView x);

}  // namespace mxv::reference
