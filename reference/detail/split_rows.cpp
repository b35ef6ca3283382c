// A plain blocked GEMM. For each run of K, a patch's columns are converted into strips as wide as a few vectors, which
// stay in the second-level cache. Six rows at a time are then converted and multiplied by every strip, with the sums
// in registers.

#include "reference/detail/split_rows.hpp"

#include <cstring>
#include <numeric>

#include "reference/detail/gemm_methods.hpp"
#include "reference/detail/integer_codes.hpp"
#include "support/cpu_path.hpp"

namespace mxv::reference::detail {
namespace {

constexpr std::size_t kRowsAtOnce = 6;

SplitRows::Row split_row(QuantizedView x, std::size_t row, std::int16_t* __restrict integers,
                         std::int16_t* __restrict exponents, std::int16_t* __restrict least_of_blocks) {
  const ElementFormat format = *x.format;
  const int largest_code = static_cast<int>(format.largest_code());
  const int infinity = format.specials == Specials::ieee ? largest_code + 1 : -1;
  const int sign_bit = static_cast<int>(format.sign_bit());
  int least = kZeroExponent;
  int most = -kZeroExponent;
  int nans = 0;
  int infinities = 0;
  for (std::size_t block = 0; block < x.k() / kBlockSize; ++block, integers += kBlockSize, exponents += kBlockSize) {
    const auto codes = block_codes(format, &x.data(row, block * format.block_bytes()));
    int least_of_block = kZeroExponent;
    const int unit = x.scale_at(row, block) - kE8m0Bias + format.least_exponent() - format.mantissa_bits;
    nans |= x.scale_at(row, block) == kE8m0Nan ? 1 : 0;
    for (std::size_t i = 0; i < kBlockSize; ++i) {
      const int magnitude = codes[i] & (sign_bit - 1);
      const int above_least = std::max((magnitude >> format.mantissa_bits) - 1, 0);
      const int integer = magnitude > largest_code ? 0 : magnitude - (above_least << format.mantissa_bits);
      // The lowest set bit, found through a float so that the loop vectorises.
      const int zeros = std::max((std::bit_cast<int>(static_cast<float>(integer & -integer)) >> 23) - 127, 0);
      const int exponent = unit + above_least + zeros;
      integers[i] = static_cast<std::int16_t>(((codes[i] & sign_bit) != 0 ? -integer : integer) >> zeros);
      exponents[i] = static_cast<std::int16_t>(integer == 0 ? kZeroExponent : exponent);
      least_of_block = std::min(least_of_block, integer == 0 ? kZeroExponent : exponent);
      most = std::max(most, integer == 0 ? -kZeroExponent : exponent);
      infinities |= magnitude == infinity ? 1 : 0;
      nans |= magnitude > largest_code && magnitude != infinity ? 1 : 0;
    }
    least_of_blocks[block] = static_cast<std::int16_t>(least_of_block);
    least = std::min(least, least_of_block);
  }
  return {least, least == kZeroExponent ? 0 : most, nans != 0, infinities != 0};
}

int least_coarse_of(const SplitRows& x, std::size_t row) {
  double largest = 1;
  for (std::size_t first = 0; first < x.integers.cols(); first += kRun) {
    std::array<double, kBlockSize> squares{};
    for (std::size_t at = first; at < std::min(first + kRun, x.integers.cols()); at += kBlockSize) {
      std::array<double, kBlockSize> values;
      convert(x, row, at, false, x.rows[row].least, values.data());
      for (std::size_t i = 0; i < kBlockSize; ++i) squares[i] += values[i] * values[i];
    }
    largest = std::max(largest, std::accumulate(squares.begin(), squares.end(), 0.0));
  }
  // The factor covers the rounding of that sum.
  return x.rows[row].most + exponent_of(largest * (1 + 0x1p-40)) / 2 + 1 - kFloatBits / 2;
}

/// A strip is kVectors vectors of kBytes wide. A helper that is not inlined would be compiled for the oldest processor.
template <class T, std::size_t kBytes, std::size_t kVectors>
struct Kernel {
  static constexpr std::size_t kLanes = kBytes / sizeof(T);
  static constexpr std::size_t kWidth = kLanes * kVectors;
  // NOLINTNEXTLINE(modernize-use-using): g++ ignores this attribute on an alias of a dependent type.
  typedef T Vector __attribute__((vector_size(kBytes), may_alias));

  [[gnu::always_inline]] static void multiply(const T* rows, const T* strip, std::size_t depth, double* sums) {
// Every product is exact, so fusing it with the addition changes no bit.
#if defined(__clang__)
#pragma clang fp contract(on)
#endif
    Vector tile[kRowsAtOnce * kVectors] = {};
    for (std::size_t row = 0; row < kRowsAtOnce; ++row) {
      for (std::size_t col = 0; col < kWidth; col += 8) __builtin_prefetch(sums + row * kPatchCols + col, 1, 2);
    }
    for (std::size_t k = 0; k < depth; ++k) {
#pragma GCC unroll 24
      for (std::size_t i = 0; i < kRowsAtOnce * kVectors; ++i)
        tile[i] += rows[i / kVectors * kRun + k] * reinterpret_cast<const Vector*>(strip)[k * kVectors + i % kVectors];
    }
    alignas(64) T values[kRowsAtOnce][kWidth];
#pragma GCC unroll 24
    for (std::size_t i = 0; i < kRowsAtOnce * kVectors; ++i) reinterpret_cast<Vector*>(values)[i] = tile[i];
    for (std::size_t row = 0; row < kRowsAtOnce; ++row) {
      for (std::size_t col = 0; col < kWidth; ++col) sums[row * kPatchCols + col] += values[row][col];
    }
  }

  static Matrix<double> add(const SplitRows& a, const SplitRows& b, Patch patch, bool magnitudes, Elements elements) {
    const std::size_t k = a.integers.cols();
    Matrix<double> sums((patch.rows + kRowsAtOnce - 1) / kRowsAtOnce * kRowsAtOnce, kPatchCols);
    auto strips = Matrix<T>::uninitialized((patch.cols + kWidth - 1) / kWidth, std::min(k, kRun) * kWidth);
    alignas(64) T rows[kRowsAtOnce * kRun] = {};
    for (std::size_t first = 0; first < k; first += kRun) {
      const std::size_t depth = std::min(kRun, k - first);
      for (std::size_t col = 0; col < patch.cols; col += kWidth) {
        fill_strip<kWidth>(b, patch.first_col + col, std::min(kWidth, patch.cols - col), first, depth, magnitudes,
                           elements, &strips(col / kWidth, 0));
      }
      for (std::size_t row = 0; row < patch.rows; row += kRowsAtOnce) {
        for (std::size_t i = 0; i < std::min(kRowsAtOnce, patch.rows - row); ++i) {
          const std::size_t ahead = patch.first_row + std::min(row + i + kRowsAtOnce, patch.rows - 1);
          const int least = least_of(elements, a.rows[patch.first_row + row + i]);
          for (std::size_t at = 0; at < depth; at += kBlockSize) {
            convert(a, patch.first_row + row + i, first + at, magnitudes, least, rows + i * kRun + at);
            __builtin_prefetch(&a.integers(ahead, first + at), 0, 2);
            __builtin_prefetch(&a.exponents(ahead, first + at), 0, 2);
          }
        }
        for (std::size_t col = 0; col < patch.cols; col += kWidth)
          multiply(rows, &strips(col / kWidth, 0), depth, &sums(row, col));
      }
    }
    return sums;
  }
};

}  // namespace

SplitRows::SplitRows(QuantizedView x, unsigned threads)
    : integers(Matrix<std::int16_t>::uninitialized(x.rows(), x.k())),
      exponents(Matrix<std::int16_t>::uninitialized(x.rows(), x.k())),
      least_of_blocks(Matrix<std::int16_t>::uninitialized(x.rows(), x.k() / kBlockSize)),
      rows(x.rows()) {
  for_each_panel(x.rows(), threads, [&](std::size_t first, std::size_t count) {
    for (std::size_t row = first; row < first + count; ++row) {
      rows[row] =
          PerCpuPath<split_row>::select()(x, row, &integers(row, 0), &exponents(row, 0), &least_of_blocks(row, 0));
      rows[row].least_coarse = PerCpuPath<least_coarse_of>::select()(*this, row);
    }
  });
  for (const Row& row : rows) widest = std::max(widest, row.most - row.least);
}

template <class T>
Matrix<double> add_products(const SplitRows& a, const SplitRows& b, Patch patch, bool magnitudes, Elements elements) {
  if (cpu_path() == CpuPath::avx512)
    return PerCpuPath<Kernel<T, 64, 4>::add>::avx512(a, b, patch, magnitudes, elements);
  if (cpu_path() == CpuPath::avx2) return PerCpuPath<Kernel<T, 32, 2>::add>::avx2(a, b, patch, magnitudes, elements);
  return Kernel<T, 16, 2>::add(a, b, patch, magnitudes, elements);
}

template Matrix<double> add_products<float>(const SplitRows&, const SplitRows&, Patch, bool, Elements);
template Matrix<double> add_products<double>(const SplitRows&, const SplitRows&, Patch, bool, Elements);

}  // namespace mxv::reference::detail
