#include "io/tensor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "support/error.hpp"
#include "support/memory.hpp"

namespace mxv::io {
namespace {

constexpr std::size_t kMostAxes = 32;
/// A stride of 0 lets a few stored bytes stand for any number of elements.
constexpr std::size_t kMostExpandedBytes = std::size_t{1} << 28;

/// Elements from the first to the last, gaps included.
std::size_t reach_of(const Dims& shape, const Dims& strides) {
  if (element_count(shape) == 0) return 0;
  std::size_t reach = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    reach = checked_sum(reach, checked_product(shape[axis] - 1, strides[axis]));
  return reach;
}

std::byte* gather(const Tensor& tensor, std::size_t axis, const std::byte* from, std::byte* to) {
  const std::size_t size = size_of(tensor.dtype());
  if (axis == tensor.shape().size()) return std::copy_n(from, size, to);
  const std::size_t length = tensor.shape()[axis];
  const std::size_t stride = tensor.strides()[axis];
  if (axis + 1 == tensor.shape().size() && stride == 1) return std::copy_n(from, length * size, to);
  for (std::size_t i = 0; i < length; ++i) to = gather(tensor, axis + 1, from + i * stride * size, to);
  return to;
}

}  // namespace

std::string to_string(const Dims& dims) {
  std::string text;
  for (const std::size_t length : dims) text += fmt::format("{}{}", text.empty() ? "" : "x", length);
  return dims.empty() ? "scalar" : text;
}

Dims parse_dims(std::string_view text) {
  Dims dims;
  std::string_view rest = text;
  while (true) {
    rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), dims.emplace_back());
    rest.remove_prefix(end - rest.data());
    if (error == std::errc() && rest.empty()) return dims;
    if (error != std::errc() || rest.find_first_of("xX,") != 0) {
      throw InputError(fmt::format("'{}' is not a list of whole numbers, such as 4x512 or 4,512", text));
    }
    rest.remove_prefix(1);
  }
}

std::size_t element_count(const Dims& dims) {
  std::size_t count = 1;
  for (const std::size_t length : dims) count = checked_product(count, length);
  return count;
}

Dims dense_strides(const Dims& shape) {
  Dims strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = checked_product(strides[axis], shape[axis]);
  return strides;
}

Tensor::Tensor(DType dtype, Dims shape, const Source& bytes) {
  const std::size_t needed = checked_product(element_count(shape), size_of(dtype));
  if (needed != bytes.size()) {
    throw InputError(
        fmt::format("{} {} takes {} bytes, but there are {}", name_of(dtype), to_string(shape), needed, bytes.size()));
  }
  Dims strides = dense_strides(shape);
  *this = Tensor(dtype, std::move(shape), std::move(strides), bytes);
}

Tensor::Tensor(DType dtype, Dims shape, Dims strides, const Source& storage)
    : dtype_(dtype), shape_(std::move(shape)), strides_(std::move(strides)) {
  if (shape_.size() > kMostAxes)
    throw InputError(fmt::format("{} axes is past the limit of {}", shape_.size(), kMostAxes));
  if (shape_.size() != strides_.size()) throw InputError("a tensor needs one stride for each axis");
  storage_ = storage.part(0, checked_product(reach_of(shape_, strides_), size_of(dtype_)));
}

bool Tensor::is_dense() const {
  if (element_count(shape_) == 0) return true;
  const Dims dense = dense_strides(shape_);
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    if (shape_[axis] != 1 && strides_[axis] != dense[axis]) return false;
  }
  return true;
}

Tensor Tensor::slice(std::size_t axis, std::size_t first, std::size_t count) const {
  if (axis >= shape_.size() || first >= shape_[axis] || count > shape_[axis] - first) {
    throw InputError(
        fmt::format("{} indices from {} on axis {} lie outside {}", count, first, axis, to_string(shape_)));
  }
  Dims shape = shape_;
  shape[axis] = count;
  return {dtype_, shape, strides_, storage_.from(first * strides_[axis] * size_of(dtype_))};
}

Tensor Tensor::at(std::size_t axis, std::size_t index) const {
  Tensor one = slice(axis, index, 1);
  one.shape_.erase(one.shape_.begin() + axis);
  one.strides_.erase(one.strides_.begin() + axis);
  return one;
}

Tensor Tensor::viewed_as(DType dtype) const {
  if (size_of(dtype) == size_of(dtype_)) return {dtype, shape_, strides_, storage_};
  Dims shape = shape_.empty() ? Dims{1} : shape_;
  const std::size_t row_bytes = checked_product(shape.back(), size_of(dtype_));
  if (row_bytes % size_of(dtype) != 0)
    throw InputError(fmt::format("rows of {} bytes cannot be {}", row_bytes, name_of(dtype)));
  shape.back() = row_bytes / size_of(dtype);
  return {dtype, shape, is_dense() ? storage_ : dense_bytes()};
}

Bytes Tensor::dense_bytes() const {
  const std::size_t element = size_of(dtype_);
  const std::size_t size = checked_product(element_count(shape_), element);
  if (size > std::max(storage_.size(), kMostExpandedBytes)) {
    throw InputError(fmt::format("{} stored bytes would expand to {}, past the limit of {}", storage_.size(), size,
                                 kMostExpandedBytes));
  }
  if (size == 0) return {};
  Bytes stored = storage_.read();
  const bool aligned =
      dtype_ == DType::ggml_mxfp4 || reinterpret_cast<std::uintptr_t>(stored.span.data()) % element == 0;
  if (is_dense() && aligned) return stored;
  require_memory(static_cast<double>(size), "a dense copy of it");
  std::vector<std::byte> dense(size);
  gather(*this, 0, stored.span.data(), dense.data());
  return Bytes::owning(std::move(dense));
}

}  // namespace mxv::io
