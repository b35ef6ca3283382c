#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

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

using Dims = std::vector<std::size_t>;

/// Such as "4x512".
std::string to_string(const Dims& dims);

/// Throws InputError if the product overflows.
std::size_t element_count(const Dims& dims);

/// Read-only bytes, and whatever keeps them there.
struct Bytes {
  std::span<const std::byte> span;
  std::shared_ptr<const void> owner;

  static Bytes owning(std::vector<std::byte> bytes);
  /// Throws InputError if the part does not lie inside.
  Bytes part(std::size_t offset, std::size_t size) const;
};

/// A strided, read-only view of bytes, which are usually a mapped file. Copies share them.
class Tensor {
 public:
  Tensor() = default;
  /// Dense and row-major. Throws InputError unless `bytes` has exactly the size needed.
  Tensor(DType dtype, Dims shape, Bytes bytes);
  /// `strides` count elements. Throws InputError if an element would lie outside `storage`.
  Tensor(DType dtype, Dims shape, Dims strides, Bytes storage);

  /// A view of the caller's memory, which must outlive it.
  template <class T>
  static Tensor borrow(DType dtype, Dims shape, std::span<T> values) {
    return {dtype, std::move(shape), Bytes{std::as_bytes(values), nullptr}};
  }

  DType dtype() const { return dtype_; }
  const Dims& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }
  bool is_dense() const;

  /// Indices [first, first + count) of `axis`, and one index of it. Neither touches the data.
  Tensor slice(std::size_t axis, std::size_t first, std::size_t count) const;
  Tensor at(std::size_t axis, std::size_t index) const;

  /// The elements in row-major order, aligned for their type. They are copied only if they do not already lie so.
  Bytes dense_bytes() const;

 private:
  DType dtype_ = DType::u8;
  Dims shape_{0};
  Dims strides_{1};
  Bytes storage_;
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

}  // namespace mxv::io
