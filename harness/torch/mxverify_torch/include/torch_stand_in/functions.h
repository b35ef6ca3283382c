// torch's free functions, and the names that it has in each of its three namespaces.
#pragma once

#include <torch_stand_in/tensor.h>

// Code leans on these, since the real headers bring them in.
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstring>
#include <functional>
#include <iostream>
#include <map>
#include <mutex>
#include <numeric>
#include <set>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

namespace c10 {

struct InferenceMode {
  InferenceMode(bool /*enabled*/ = true) {}
};

template <class T, unsigned N = 0>
using SmallVector = std::vector<T>;

template <class First, class T>
std::vector<T> irange(First first, T end) {
  std::vector<T> values;
  for (T value = first; value < end; ++value) values.push_back(value);
  return values;
}
template <class T>
std::vector<T> irange(T end) {
  return irange(0, end);
}

}  // namespace c10

namespace at {

using DimVector = std::vector<int64_t>;

#define MXV_FUNCTION(name) \
  inline Tensor name(MXV_PARAMETERS) { return Tensor::of(torch_stand_in::call("function", {#name, {a, b, c, d, e}})); }
// clang-format off
#define MXV_FREE_FUNCTIONS(_) \
  _(add_out) _(arange) _(cat) _(empty) _(empty_like) _(empty_strided) _(full) _(full_like) _(matmul_out) _(mm_out) \
  _(ones) _(ones_like) _(rand) _(randint) _(randn) _(randn_like) _(stack) _(sum_out) _(tensor) _(zeros) _(zeros_like)
// clang-format on
MXV_FREE_FUNCTIONS(MXV_FUNCTION)
#undef MXV_FUNCTION

// These take a Tensor first, so that after `using namespace at` they never compete with abs or floor of a number.
#define MXV_FUNCTION(name)                                                               \
  inline Tensor name(const Tensor& self, MXV_PARAMETERS) {                               \
    return Tensor::of(torch_stand_in::call("function", {#name, {self, a, b, c, d, e}})); \
  }
MXV_TENSOR_FUNCTIONS(MXV_FUNCTION)
#undef MXV_FUNCTION

inline Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, const TensorOptions& options = {}) {
  return Tensor::of(torch_stand_in::call("from_blob", {reinterpret_cast<intptr_t>(data), sizes, strides, options}));
}
inline Tensor from_blob(void* data, IntArrayRef sizes, const TensorOptions& options = {}) {
  return from_blob(data, sizes, IntArrayRef(), options);
}

inline optional<Device> device_of(const Tensor& tensor) { return tensor.device(); }

/// Nothing here has gradients.
struct NoGradGuard {};
struct AutoDispatchBelowADInplaceOrView {};
struct AutoDispatchBelowAutograd {};

template <class T>
constexpr T ceil_div(T a, T b) {
  return (a + b - 1) / b;
}

namespace indexing {

inline constexpr std::nullopt_t None = std::nullopt;

struct Slice {
  Slice(optional<int64_t> start = None, optional<int64_t> stop = None, optional<int64_t> step = None)
      : start(start), stop(stop), step(step) {}
  torch_stand_in::Value python_value() const { return torch_stand_in::call("make_slice", {start, stop, step}); }
  optional<int64_t> start, stop, step;
};

}  // namespace indexing
}  // namespace at

namespace torch {

using namespace at;
using Dtype = ScalarType;

constexpr Dtype kUInt8 = kByte, kInt8 = kChar, kInt16 = kShort, kInt32 = kInt, kInt64 = kLong;
constexpr Dtype kFloat16 = kHalf, kFloat32 = kFloat, kFloat64 = kDouble;
constexpr Dtype kU8 = kByte, kI8 = kChar, kI16 = kShort, kI32 = kInt, kI64 = kLong;
constexpr Dtype kF16 = kHalf, kF32 = kFloat, kF64 = kDouble;

namespace cuda {
inline bool is_available() { return true; }
inline void synchronize(int64_t /*device*/ = -1) { torch_stand_in::call("synchronize"); }
}  // namespace cuda

}  // namespace torch
