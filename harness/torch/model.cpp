// The model for mxverify_torch/model.py, on dense row-major arrays. Each function returns null, or else what is wrong
// with its arguments.

#include <algorithm>
#include <array>
#include <exception>
#include <optional>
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
constexpr std::size_t kCodes = 16;

/// For one scale byte: the bf16 of each code, at each place in a block and in the cycle of kDither.
using DitheredValues = std::array<std::array<uint16_t, kCodes>, kBlockSize + kDither.size()>;

DitheredValues dithered_values(uint8_t scale) {
  const std::array<uint8_t, kBlockBytes> each_code{0x10, 0x32, 0x54, 0x76, 0x98, 0xBA, 0xDC, 0xFE};
  const Matrix<float> exact = dequantize(view_of(each_code.data(), &scale, 1, kBlockSize));
  DitheredValues values{};
  for (std::size_t place = 0; place < values.size(); ++place) {
    for (std::size_t code = 0; code < kCodes; ++code) {
      const float value = exact.data()[code] * kDither[place % kDither.size()];
      values[place][code] = to_bf16(std::clamp(value, -kLargestBf16, kLargestBf16)).bits;
    }
  }
  return values;
}

template <class Element>
const char* quantize_to(const char* convention, MatrixView<Element> x, uint8_t* data, uint8_t* scale) {
  return error_of([&] {
    const Quantized result = quantize(x, find_convention(convention).rules);
    std::ranges::copy(result.data.flat(), data);
    std::ranges::copy(result.scale.flat(), scale);
  });
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

const char* mxv_model_quantize(const char* convention, const float* x, std::size_t rows, std::size_t k, uint8_t* data,
                               uint8_t* scale) {
  return quantize_to(convention, MatrixView(x, rows, k), data, scale);
}

const char* mxv_model_quantize_bf16(const char* convention, const Bf16* x, std::size_t rows, std::size_t k,
                                    uint8_t* data, uint8_t* scale) {
  return quantize_to(convention, MatrixView(x, rows, k), data, scale);
}

const char* mxv_model_dequantize(const uint8_t* data, const uint8_t* scale, std::size_t rows, std::size_t k, float* x) {
  return error_of([&] { std::ranges::copy(dequantize(view_of(data, scale, rows, k)).flat(), x); });
}

/// Makes bf16 values that quantise to `data` and its scales without being equal to them, as real weights are.
const char* mxv_model_unquantize(const uint8_t* data, const uint8_t* shuffled_scale, std::size_t scale_bytes,
                                 std::size_t rows, std::size_t k, uint16_t* x) {
  return error_of([&] {
    const LayoutMap layout(find_layout(kDefaultScaleLayout), {rows, k / kBlockSize});
    std::vector<uint8_t> stored(shuffled_scale, shuffled_scale + scale_bytes);
    stored.resize(layout.size());
    const Matrix<uint8_t> scales = layout.inverse(stored);
    const uint8_t* scale = scales.data();
    std::vector<std::optional<DitheredValues>> tables(UINT8_MAX + 1);
    for (std::size_t block = 0; block < rows * k / kBlockSize; ++block) {
      std::optional<DitheredValues>& table = tables[scale[block]];
      if (!table) table = dithered_values(scale[block]);
      const auto* values = &(*table)[block * kBlockSize % kDither.size()];
#pragma GCC unroll 16
      for (std::size_t pair = 0; pair < kBlockBytes; ++pair) {
        const uint8_t codes = *data++;
        *x++ = values[2 * pair][codes % kCodes];
        *x++ = values[2 * pair + 1][codes / kCodes];
      }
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

std::size_t mxv_model_checksum(const char* bytes, std::size_t size) {
  return std::hash<std::string_view>()({bytes, size});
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
