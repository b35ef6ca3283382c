#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/source.hpp"

namespace mxv::io {

enum class DType {
  bf16,
  f16,
  f32,
  f64,
  u8,
  i8,
  u16,
  i16,
  u32,
  i32,
  u64,
  i64,
  boolean,
  f4x2,  ///< Two E2M1 codes in a byte. Shapes count bytes, as PyTorch's do.
  e8m0,
  e4m3,
  e5m2,
  e4m3_fnuz,  ///< FP8 of gfx942, which is no MX format.
  e5m2_fnuz,
  void8,       ///< NumPy's V1: the type was lost in saving.
  void16,      ///< NumPy's V2, which is how it saves bf16.
  ggml_mxfp4,  ///< GGUF's blocks of 17 bytes. Shapes count blocks.
  other,       ///< Listed, but not readable.
};

/// Bytes in one element.
std::size_t size_of(DType dtype);

/// The name that safetensors gives it, where it has one.
std::string_view name_of(DType dtype);

/// Takes the spellings of safetensors, NumPy and PyTorch. Throws InputError for any other.
DType parse_dtype(std::string_view name);
std::optional<DType> find_dtype(std::string_view name);

/// NumPy's kind and size, such as "f4", for the type or for the integers that stand in for it; and back.
std::string_view numpy_code_of(DType dtype);
DType dtype_of_numpy_code(std::string_view code);

using Dims = std::vector<std::size_t>;

/// Such as "4x512".
std::string to_string(const Dims& dims);

/// Reads that, or "4,512". Throws InputError for other text.
Dims parse_dims(std::string_view text);

/// Throws InputError if the product overflows.
std::size_t element_count(const Dims& dims);

/// A strided, read-only view of bytes, which are usually part of a file. Copies share them.
class Tensor {
 public:
  Tensor() = default;
  /// Dense and row-major. Throws InputError unless `bytes` has exactly the size needed.
  Tensor(DType dtype, Dims shape, const Source& bytes);
  /// `strides` count elements. Throws InputError if an element would lie outside `storage`.
  Tensor(DType dtype, Dims shape, Dims strides, const Source& storage);

  /// A view of the caller's memory, which must outlive it.
  template <class T>
  static Tensor borrow(DType dtype, Dims shape, std::span<T> values) {
    return {dtype, std::move(shape), Bytes{std::as_bytes(values), nullptr}};
  }

  DType dtype() const { return dtype_; }
  const Dims& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }
  /// From the first element to the last.
  const Source& storage() const { return storage_; }
  bool is_dense() const;

  /// Indices [first, first + count) of `axis`, and one index of it. Neither touches the data.
  Tensor slice(std::size_t axis, std::size_t first, std::size_t count) const;
  Tensor at(std::size_t axis, std::size_t index) const;

  /// The same bytes as another type. The last axis changes with the size of an element.
  Tensor viewed_as(DType dtype) const;

  /// The elements in row-major order, aligned for their type. They are copied only if they do not already lie so.
  Bytes dense_bytes() const;

 private:
  DType dtype_ = DType::u8;
  Dims shape_{0};
  Dims strides_{1};
  Source storage_;
};

/// The strides of a dense, row-major tensor.
Dims dense_strides(const Dims& shape);

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

}  // namespace mxv::io
