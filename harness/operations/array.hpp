#pragma once

#include <map>
#include <memory>

#include "io/tensor.hpp"
#include "reference/element_format.hpp"
#include "reference/matrix.hpp"

namespace mxv::operations {

/// A dense tensor that never changes. Copies share its bytes.
struct Array {
  io::DType dtype = io::DType::u8;
  io::Dims shape;
  std::span<const std::uint8_t> bytes;
  std::shared_ptr<const void> owner;

  template <class T>
  static Array of(io::DType dtype, reference::Matrix<T> matrix) {
    const auto owner = std::make_shared<const reference::Matrix<T>>(std::move(matrix));
    return {dtype,
            {owner->rows(), owner->cols() * sizeof(T) / size_of(dtype)},
            {reinterpret_cast<const std::uint8_t*>(owner->data()), owner->size() * sizeof(T)},
            owner};
  }
  static Array of(reference::Matrix<std::uint8_t> matrix) { return of(io::DType::u8, std::move(matrix)); }

  /// The last axis is the columns, and all others together are the rows.
  template <class T = std::uint8_t>
  reference::MatrixView<T> matrix() const {
    const std::size_t row_bytes = shape.back() * size_of(dtype);
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / row_bytes, row_bytes / sizeof(T)};
  }
  io::Tensor tensor() const { return io::Tensor::borrow(dtype, shape, bytes); }
};

using Arrays = std::map<std::string, Array, std::less<>>;

/// bf16, f16 or f32.
inline io::DType dtype_of(const reference::ElementFormat& format) { return io::parse_dtype(format.name); }

}  // namespace mxv::operations
