#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/tensor_file.hpp"
#include "reference/layout.hpp"
#include "reference/quantize.hpp"

// From the tensors that a user names to the matrices that the model takes. Leading axes, such as experts, are folded
// into the rows. Whatever is wrong or ambiguous throws InputError, naming the cause and the flag that settles it.

namespace mxv::io {

struct RowRange {
  std::size_t first = 0;
  std::optional<std::size_t> end;
};

/// A tensor as a user names it.
struct TensorSpec {
  std::string text;  ///< FILE or FILE:NAME. Raw bytes are FILE:DTYPE:SHAPE, such as dump.bin:bf16:4x512.
  RawFormat raw;     ///< Also says what 16-bit integers are a view of.
  std::optional<std::size_t> expert;  ///< An index of the first axis, if there are three or more.
  std::optional<RowRange> rows;
  std::optional<RowRange> k_range;  ///< Elements along K, of values or of a quantised matrix.
};

/// Where an operand came from.
struct Origin {
  std::vector<std::filesystem::path> files;  ///< An output must not replace these.
  std::vector<std::string> guesses;          ///< What was assumed in reading it, for the user to see.
};

/// A dense tensor.
struct Operand {
  DType dtype = DType::u8;
  Dims shape;
  Bytes bytes;
  Origin origin;

  /// The last axis is the columns. T must have the size of `dtype`.
  template <class T>
  reference::MatrixView<T> matrix() const {
    const std::size_t cols = shape.empty() ? 1 : shape.back();
    return {reinterpret_cast<const T*>(bytes.span.data()), cols == 0 ? 0 : bytes.span.size() / sizeof(T) / cols, cols};
  }
};

/// Real numbers: the result is bf16, f16 or f32. Where FILE holds several tensors and no NAME is given, the one called
/// `usual_name` is taken.
Operand read_values(const TensorSpec& spec, std::string_view usual_name = {});
reference::Quantized quantize(const Operand& values, const reference::QuantRules& rules,
                              const reference::ElementFormat& format = reference::kMxfp4);
reference::Matrix<float> to_floats(const Operand& values);

/// The same, for values that must be bf16: wider ones are taken only if they lose nothing.
Operand read_bf16(const TensorSpec& spec, std::string_view usual_name = {});

/// Codes or scales in any layout, as u8 in the shape that they are stored in.
Operand read_bytes(const TensorSpec& spec, std::string_view usual_name = {});

/// The same for elements of any type, which the result keeps.
Operand read_elements(const TensorSpec& spec, std::string_view usual_name = {});

struct QuantizedSpec {
  TensorSpec data;    ///< The codes, or the name of a layer in a checkpoint. Its `expert` and `rows` apply to both.
  std::string scale;  ///< May be empty where the scales lie beside the codes under a usual name, or inside them.
  std::string weight_layout{reference::kRowMajor};
  std::string scale_layout{reference::kRowMajor};
  std::optional<std::size_t> k;  ///< K, where another operand tells it.
  std::string_view usual_name = "data";
  /// Null means the format that the type of the codes names, or else MXFP4.
  const reference::ElementFormat* format = nullptr;
};

struct QuantizedOperand {
  reference::Quantized matrix;  ///< Row-major, whatever the layouts.
  Dims shape;                   ///< In elements: [rows, K] or [experts, rows, K].
  /// The bytes in their layouts, padding included. Empty where no stored bytes correspond to `matrix`: for GGUF, for
  /// unpacked codes, and for some rows of a shuffled tensor or a part of K.
  Bytes stored_data;
  Bytes stored_scale;
  Origin origin;
  Dims whole_shape;  ///< `shape` before a part was chosen.
};

QuantizedOperand read_quantized(const QuantizedSpec& spec);

}  // namespace mxv::io
