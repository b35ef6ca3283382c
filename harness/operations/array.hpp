#pragma once

#include <functional>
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
  /// If not empty, the only indices of the first axis that hold data. The rest are zeros, and take no memory.
  std::vector<std::size_t> held;

  /// `fill` writes the bytes of each index in `held`.
  static Array sparse(io::DType dtype, io::Dims shape, std::vector<std::size_t> held,
                      const std::function<void(std::size_t index, std::uint8_t* to)>& fill);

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
  /// The bytes of one index of the first axis.
  std::span<const std::uint8_t> at(std::size_t index) const {
    return bytes.subspan(index * (bytes.size() / shape[0]), bytes.size() / shape[0]);
  }

  io::Tensor tensor() const { return io::Tensor::borrow(dtype, shape, bytes); }
};

using Arrays = std::map<std::string, Array, std::less<>>;

/// bf16, f16 or f32.
inline io::DType dtype_of(const reference::ElementFormat& format) { return io::parse_dtype(format.name); }

}  // namespace mxv::operations
