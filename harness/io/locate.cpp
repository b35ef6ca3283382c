#include "io/locate.hpp"

#include <fmt/core.h>

#include "io/context.hpp"

namespace mxv::io {
namespace {

/// Reads DTYPE:SHAPE.
std::optional<RawFormat> raw_format_in(std::string_view name) {
  const std::size_t colon = name.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const auto dtype = find_dtype(name.substr(0, colon));
  return dtype ? std::optional(RawFormat{dtype, parse_dims(name.substr(colon + 1))}) : std::nullopt;
}

}  // namespace

const TensorEntry& Location::entry(std::string_view usual_name) const {
  if (file.entries.size() == 1 && (name.empty() || file.entries[0].name.empty())) return file.entries[0];
  if (!name.empty()) return file.entry(name);
  if (const TensorEntry* usual = usual_name.empty() ? nullptr : file.find(usual_name)) return *usual;
  throw InputError(
      fmt::format("it holds {} tensors, so name one as FILE:NAME: {}", file.entries.size(), file.some_names()));
}

Location locate(const std::string& text, const RawFormat& raw) {
  std::error_code unreachable;
  for (std::size_t end = text.size(); end != std::string::npos && end > 0; end = text.rfind(':', end - 1)) {
    if (!std::filesystem::exists(text.substr(0, end), unreachable)) continue;
    const std::string name = end < text.size() ? text.substr(end + 1) : "";
    if (const auto told = raw_format_in(name)) return {open_tensor_file(text.substr(0, end), *told), ""};
    return {open_tensor_file(text.substr(0, end), raw), name};
  }
  throw InputError(fmt::format("{}: {}", text, unreachable ? unreachable.message() : "there is no such file"));
}

Tensor as_bytes(const Tensor& tensor, std::optional<DType> told) {
  if (size_of(tensor.dtype()) != 1 && size_of(told.value_or(tensor.dtype())) != 1) {
    if (tensor.dtype() == DType::ggml_mxfp4)
      throw InputError("it holds both codes and scales; add .data or .scale to its name");
    throw InputError(
        fmt::format("it is {}, but codes and scales are single bytes; --dtype u8 takes its bytes as they lie",
                    name_of(tensor.dtype())));
  }
  return tensor.viewed_as(DType::u8);
}

reference::Extent extent_of(const Dims& shape) {
  if (shape.size() < 2) return {1, element_count(shape)};
  return {shape[shape.size() - 2], shape.back(), element_count({shape.begin(), shape.end() - 2})};
}

void require_expert(const Dims& shape, std::size_t expert) {
  if (shape.size() < 3)
    throw InputError(fmt::format("--expert needs three axes, and its shape is {}", to_string(shape)));
  if (expert >= shape[0]) throw InputError(fmt::format("--expert {} is not among its {} experts", expert, shape[0]));
}

Tensor sliced(Tensor tensor, const TensorSpec& spec) {
  if (element_count(tensor.shape()) == 0)
    throw InputError(fmt::format("its shape, {}, is empty", to_string(tensor.shape())));
  if (spec.expert) {
    require_expert(tensor.shape(), *spec.expert);
    tensor = tensor.at(0, *spec.expert);
  }
  if (!spec.rows) return tensor;
  if (tensor.shape().size() < 2)
    throw InputError(fmt::format("--rows needs two axes, and its shape is {}", to_string(tensor.shape())));
  const std::size_t axis = tensor.shape().size() - 2;
  const std::size_t rows = tensor.shape()[axis];
  const std::size_t first = spec.rows->first;
  const std::size_t end = spec.rows->end.value_or(rows);
  if (first >= end || end > rows)
    throw InputError(fmt::format("--rows {}:{} is not a part of its {} rows", first, end, rows));
  return tensor.slice(axis, first, end - first);
}

Tensor sliced_along_k(const Tensor& tensor, const TensorSpec& spec, std::size_t per_block) {
  using reference::kBlockSize;
  if (!spec.k_range) return tensor;
  const std::size_t k = tensor.shape().empty() ? 0 : tensor.shape().back() / per_block * kBlockSize;
  const std::size_t first = spec.k_range->first;
  const std::size_t end = spec.k_range->end.value_or(k);
  if (first >= end || end > k || first % kBlockSize != 0 || end % kBlockSize != 0) {
    throw InputError(fmt::format("--k {}:{} is not a run of whole blocks of 32 within its K of {}", first, end, k));
  }
  return tensor.slice(tensor.shape().size() - 1, first / kBlockSize * per_block,
                      (end - first) / kBlockSize * per_block);
}

}  // namespace mxv::io
