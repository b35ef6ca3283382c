#include "io/operands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/context.hpp"
#include "io/forms.hpp"
#include "io/locate.hpp"

namespace mxv::io {
namespace {

using reference::Bf16;
using reference::F16;
using reference::Matrix;

bool is_model_type(DType dtype) { return dtype == DType::bf16 || dtype == DType::f16 || dtype == DType::f32; }

template <class Action>
auto with_values(const Operand& values, Action action) {
  if (values.dtype == DType::bf16) return action(values.matrix<Bf16>());
  if (values.dtype == DType::f16) return action(values.matrix<F16>());
  return action(values.matrix<float>());
}

/// Real data has exponents near zero in both halves of a pair. Packed codes and the bytes of f32 values do not.
bool looks_like_bf16(const Operand& operand) {
  std::array<std::size_t, 2> ordinary{};
  std::size_t extreme = 0;
  const auto values = operand.matrix<Bf16>().flat();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const float magnitude = std::abs(to_float(values[i]));
    if (magnitude != 0) ++(magnitude > 0x1p-40F && magnitude < 0x1p24F ? ordinary[i % 2] : extreme);
  }
  return std::min(ordinary[0], ordinary[1]) > 16 * extreme;
}

/// The type to take a tensor as when its own is not a floating-point one. NumPy has no bf16, so people save views.
DType guess_viewed_type(const Tensor& tensor, bool from_numpy) {
  const DType stored = tensor.dtype();
  const bool byte_view = from_numpy && (stored == DType::u8 || stored == DType::i8) && !tensor.shape().empty() &&
                         tensor.shape().back() % 2 == 0;
  if (size_of(stored) == 2 || byte_view) return DType::bf16;
  if (stored == DType::ggml_mxfp4 || stored == DType::f4x2 || stored == DType::e4m3 || stored == DType::e5m2)
    throw InputError("it is already quantised; `mxverify dequantize` gives its values");
  throw InputError(fmt::format("it is {}, not bf16, f16 or f32; if it is a view of one of them, say which with --dtype",
                               name_of(stored)));
}

Operand narrowed_to_f32(const Operand& wide, bool may_round) {
  const auto doubles = wide.matrix<double>();
  auto floats = Matrix<float>::uninitialized(doubles.rows(), doubles.cols());
  for (std::size_t i = 0; i < doubles.size(); ++i) {
    const double value = doubles.data()[i];
    floats.data()[i] = static_cast<float>(value);
    if (!may_round && floats.data()[i] != value && !std::isnan(value)) {
      throw InputError(fmt::format("it is F64, and element {} ({}) does not fit f32; --dtype f32 rounds it", i, value));
    }
  }
  return {DType::f32, wide.shape, bytes_holding(std::move(floats)), wide.origin};
}

Operand values_at(const Location& location, const TensorSpec& spec, std::string_view usual_name) {
  Tensor tensor = sliced(location.entry(usual_name).load(), spec);
  const DType stored = tensor.dtype();
  const std::optional<DType> told = spec.raw.dtype && is_model_type(*spec.raw.dtype) ? spec.raw.dtype : std::nullopt;
  const bool is_view = !is_model_type(stored) && stored != DType::f64;
  if (is_view)
    tensor = tensor.viewed_as(told ? *told : guess_viewed_type(tensor, location.file.format.starts_with("np")));
  tensor = sliced_along_k(tensor, spec, reference::kBlockSize);
  Operand operand{tensor.dtype(), tensor.shape(), tensor.dense_bytes(), location.origin()};
  if (is_view && !told) {
    if (size_of(stored) == 1 && !looks_like_bf16(operand)) {
      throw InputError(fmt::format(
          "it is {}, which could be codes or a view of values; if it is a view, give --dtype bf16, f16 or f32",
          name_of(stored)));
    }
    operand.origin.guesses.push_back(
        fmt::format("{} is {}, read as bf16; if it holds f16, give --dtype f16", spec.text, name_of(stored)));
  }
  return stored == DType::f64 ? narrowed_to_f32(operand, told == DType::f32) : operand;
}

/// NAME.data and NAME.scale stand for the codes and the scales inside the GGUF blocks called NAME.
std::optional<Operand> part_of_blocks(const Location& location, TensorSpec spec) {
  const std::string_view part = location.name.ends_with(".data") ? ".data" : ".scale";
  if (!location.name.ends_with(part) || location.file.find(location.name) != nullptr) return std::nullopt;
  const TensorEntry* blocks = location.file.find(location.name.substr(0, location.name.size() - part.size()));
  if (blocks == nullptr || blocks->dtype != DType::ggml_mxfp4) return std::nullopt;
  spec.text.resize(spec.text.size() - part.size());
  QuantizedOperand whole = read_quantized({spec});
  Matrix<std::uint8_t>& bytes = part == ".data" ? whole.matrix.data : whole.matrix.scale;
  whole.shape.back() = bytes.cols();
  return Operand{DType::u8, whole.shape, bytes_holding(std::move(bytes)), whole.origin};
}

}  // namespace

Operand read_values(const TensorSpec& spec, std::string_view usual_name) {
  const Location location = locate(spec.text, spec.raw);
  return about(spec.text, [&] { return values_at(location, spec, usual_name); });
}

reference::Quantized quantize(const Operand& values, const reference::QuantRules& rules,
                              const reference::ElementFormat& format) {
  return with_values(values, [&](auto matrix) { return reference::quantize(matrix, rules, format); });
}

Matrix<float> to_floats(const Operand& values) {
  return with_values(values, [](auto matrix) {
    auto floats = Matrix<float>::uninitialized(matrix.rows(), matrix.cols());
    std::ranges::transform(matrix.flat(), floats.data(), [](auto value) { return reference::to_float(value); });
    return floats;
  });
}

Operand read_bf16(const TensorSpec& spec, std::string_view usual_name) {
  Operand values = read_values(spec, usual_name);
  if (values.dtype == DType::bf16) return values;
  const Matrix<float> floats = to_floats(values);
  auto narrow = Matrix<Bf16>::uninitialized(floats.rows(), floats.cols());
  for (std::size_t i = 0; i < floats.size(); ++i) {
    const float value = floats.data()[i];
    narrow.data()[i] = reference::to_bf16(value);
    if (to_float(narrow.data()[i]) != value && !std::isnan(value)) {
      throw InputError(
          fmt::format("{}: it must hold bf16 values, and element {} ({}) is not one", spec.text, i, value));
    }
  }
  return {DType::bf16, values.shape, bytes_holding(std::move(narrow)), values.origin};
}

Operand read_bytes(const TensorSpec& spec, std::string_view usual_name) {
  const Location location = locate(spec.text, spec.raw);
  if (auto part = part_of_blocks(location, spec)) return std::move(*part);
  return about(spec.text, [&] {
    const TensorEntry& entry = location.entry(usual_name);
    const Tensor tensor = sliced(with_whole_rows(entry.name, as_bytes(entry.load(), spec.raw.dtype)), spec);
    return Operand{DType::u8, tensor.shape(), tensor.dense_bytes(), location.origin()};
  });
}

Operand read_elements(const TensorSpec& spec, std::string_view usual_name) {
  const Location location = locate(spec.text, spec.raw);
  if (auto part = part_of_blocks(location, spec)) return std::move(*part);
  return about(spec.text, [&] {
    const TensorEntry& entry = location.entry(usual_name);
    Tensor tensor = entry.load();
    const bool told_bytes = spec.raw.dtype && size_of(*spec.raw.dtype) == 1 && size_of(tensor.dtype()) != 1;
    if (told_bytes || tensor.dtype() == DType::ggml_mxfp4) tensor = as_bytes(tensor, spec.raw.dtype);
    tensor = sliced(size_of(tensor.dtype()) == 1 ? with_whole_rows(entry.name, tensor) : tensor, spec);
    return Operand{tensor.dtype(), tensor.shape(), tensor.dense_bytes(), location.origin()};
  });
}

}  // namespace mxv::io
