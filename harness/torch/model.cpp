// The model for mxverify_torch/model.py, on dense row-major arrays. Each function returns null, or else what is wrong
// with its arguments.

#include <algorithm>
#include <array>
#include <exception>
#include <string>
#include <unordered_map>
#include <vector>

#include "reference/gemm.hpp"
#include "reference/layout.hpp"
#include "reference/quantize.hpp"

namespace {

using namespace mxv::reference;

template <class Action>
const char* error_of(Action action) {
  static thread_local std::string message;
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

QuantizedView view_of(const uint8_t* data, const uint8_t* scale, std::size_t rows, std::size_t k) {
  return {{data, rows, k / 2}, {scale, rows, k / kBlockSize}};
}

/// Within a sixteenth of its value, an element keeps its code and a block its scale.
constexpr std::array kDither{1.0625F, 0.96875F, 1.03125F, 0.9375F, 1.046875F, 0.953125F, 1.0F};
constexpr float kLargestBf16 = to_float(Bf16{0x7F7F});

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

const char* mxv_model_quantize(const char* convention, const float* x, std::size_t rows, std::size_t k, uint8_t* data,
                               uint8_t* scale) {
  return error_of([&] {
    const Quantized result = quantize(MatrixView(x, rows, k), find_convention(convention).rules);
    std::ranges::copy(result.data.flat(), data);
    std::ranges::copy(result.scale.flat(), scale);
  });
}

const char* mxv_model_dequantize(const uint8_t* data, const uint8_t* scale, std::size_t rows, std::size_t k, float* x) {
  return error_of([&] { std::ranges::copy(dequantize(view_of(data, scale, rows, k)).flat(), x); });
}

/// Makes bf16 values that quantise to `data` and `scale` without being equal to them, as real weights are.
const char* mxv_model_unquantize(const uint8_t* data, const uint8_t* scale, std::size_t rows, std::size_t k,
                                 uint16_t* x) {
  return error_of([&] {
    const Matrix<float> values = dequantize(view_of(data, scale, rows, k));
    for (std::size_t i = 0; i < values.size(); ++i) {
      x[i] = to_bf16(std::clamp(values.data()[i] * kDither[i % kDither.size()], -kLargestBf16, kLargestBf16)).bits;
    }
  });
}

const char* mxv_model_gemm(const uint8_t* a, const uint8_t* a_scale, const uint8_t* b, const uint8_t* b_scale,
                           std::size_t m, std::size_t n, std::size_t k, uint16_t* c) {
  return error_of([&] {
    const ExactProduct product = exact_gemm(view_of(a, a_scale, m, k), view_of(b, b_scale, n, k), {.threads = 0});
    std::ranges::transform(product.nearest.flat(), c, &Bf16::bits);
  });
}

const char* mxv_model_padded_shape(const char* layout, std::size_t rows, std::size_t cols, int64_t* shape) {
  return error_of([&] {
    const Extent padded = LayoutMap(find_layout(layout), {rows, cols}).padded();
    shape[0] = static_cast<int64_t>(padded.rows);
    shape[1] = static_cast<int64_t>(padded.cols);
  });
}

/// For each stored byte, the flat index that it comes from, or -1 for padding.
const char* mxv_model_source_indices(const char* layout, std::size_t rows, std::size_t cols, int64_t* sources) {
  return error_of([&] { std::ranges::copy(LayoutMap(find_layout(layout), {rows, cols}).source_indices(), sources); });
}

/// aiter breaks ties between kernels by the order in which its hash map yields them.
void mxv_model_hash_map_order(const char* const* keys, std::size_t count, std::size_t* order) {
  std::vector<std::pair<std::string, std::size_t>> rows;
  rows.reserve(count);
  for (std::size_t i = 0; i < count; ++i) rows.emplace_back(keys[i], i);
  for (const auto& row : std::unordered_map<std::string, std::size_t>(rows.begin(), rows.end())) *order++ = row.second;
}
}
#pragma GCC visibility pop
