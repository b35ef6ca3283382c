#include "reference/detail/dot_kernel.hpp"

#include <algorithm>
#include <cstring>

#include "reference/detail/integer_codes.hpp"
#include "support/cpu_path.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace mxv::reference::detail {
namespace {

void unpack_portable(const std::uint8_t* codes, std::span<const std::uint8_t> choices, const CodeTable* tables,
                     std::int8_t* integers) {
  for (std::size_t block = 0; block < choices.size(); ++block) {
    const CodeTable& table = tables[choices[block]];
    for (std::size_t i = block * kBlockSize; i < (block + 1) * kBlockSize; ++i) integers[i] = table[code_at(codes, i)];
  }
}

void multiply_portable(const std::int8_t* a, std::size_t a_stride, const std::int8_t* panel, std::size_t k,
                       Tile& tile) {
  Tile sums{};
  for (std::size_t first = 0; first < k; first += kQuad, panel += kQuad * kTileCols) {
    std::int16_t b[kQuad][kTileCols];
    for (std::size_t col = 0; col < kTileCols; ++col) {
      for (std::size_t i = 0; i < kQuad; ++i) b[i][col] = std::int16_t{panel[col * kQuad + i]};
    }
    for (std::size_t row = 0; row < kTileRows; ++row) {
      const std::int8_t* quad = a + row * a_stride + first;
      for (std::size_t col = 0; col < kTileCols; ++col) {
        // Two products fit 16 bits, which every processor multiplies in vectors.
        sums.dot[row][col] += static_cast<std::int16_t>(quad[0] * b[0][col] + quad[1] * b[1][col]) +
                              static_cast<std::int16_t>(quad[2] * b[2][col] + quad[3] * b[3][col]);
      }
    }
  }
  tile = sums;
}

#if defined(__x86_64__)

std::int32_t load_quad(const std::int8_t* from) {
  std::int32_t quad = 0;
  std::memcpy(&quad, from, sizeof quad);
  return quad;
}

MXV_TARGET_AVX2 void unpack_avx2(const std::uint8_t* codes, std::span<const std::uint8_t> choices,
                                 const CodeTable* tables, std::int8_t* integers) {
  for (const std::uint8_t choice : choices) {
    const __m128i packed = _mm_loadu_si128(reinterpret_cast<const __m128i*>(codes));
    const __m256i nibbles =
        _mm256_and_si256(_mm256_set_m128i(_mm_srli_epi16(packed, 4), packed), _mm256_set1_epi8(0xF));
    const __m256i table =
        _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(tables + choice)));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(integers), _mm256_shuffle_epi8(table, nibbles));
    codes += kBlockBytes;
    integers += kBlockSize;
  }
}

constexpr int kAvx2Bias = kLargestOperand;

/// The sum of `count` integers, in every lane.
MXV_TARGET_AVX2 __m256i total_avx2(const std::int8_t* integers, std::size_t count) {
  __m256i sums = _mm256_setzero_si256();
  for (std::size_t first = 0; first < count; first += sizeof sums) {
    const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(integers + first));
    sums = _mm256_add_epi32(sums,
                            _mm256_madd_epi16(_mm256_maddubs_epi16(_mm256_set1_epi8(1), bytes), _mm256_set1_epi16(1)));
  }
  sums = _mm256_add_epi32(sums, _mm256_permute2x128_si256(sums, sums, 1));
  sums = _mm256_add_epi32(sums, _mm256_shuffle_epi32(sums, 0x4E));
  return _mm256_add_epi32(sums, _mm256_shuffle_epi32(sums, 0xB1));
}

MXV_TARGET_AVX2 void multiply_avx2(const std::int8_t* a, std::size_t a_stride, const std::int8_t* panel, std::size_t k,
                                   Tile& tile) {
  constexpr std::size_t kVectors = kTileCols / 8;
  const __m256i ones = _mm256_set1_epi16(1);
  for (std::size_t row = 0; row < kTileRows; ++row) {
    __m256i sums[kVectors] = {};
    for (std::size_t first = 0; first < k; first += kQuad) {
      const __m256i quad = _mm256_set1_epi32(load_quad(a + row * a_stride + first));
      const auto* b = reinterpret_cast<const __m256i*>(panel + first * kTileCols);
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kVectors; ++i) {
        // With the bias, a sum of two products could saturate. So A is made the unsigned side, and its signs move to B.
        const __m256i unbiased = _mm256_sub_epi8(_mm256_loadu_si256(b + i), _mm256_set1_epi8(kAvx2Bias));
        const __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(quad), _mm256_sign_epi8(unbiased, quad));
        sums[i] = _mm256_add_epi32(sums[i], _mm256_madd_epi16(pairs, ones));
      }
    }
    const __m256i excess = _mm256_mullo_epi32(total_avx2(a + row * a_stride, k), _mm256_set1_epi32(kAvx2Bias));
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kVectors; ++i)
      _mm256_store_si256(reinterpret_cast<__m256i*>(tile.dot[row]) + i, _mm256_add_epi32(sums[i], excess));
  }
}

/// Adds each half of each quad in 16 bits, which wrap, and gives `take` the sums of the halves, 8 columns at a time.
template <class Take>
[[gnu::always_inline]] MXV_TARGET_AVX2 inline void for_each_short_sum(const std::int8_t* a, std::size_t a_stride,
                                                                      const std::int8_t* panel, std::size_t k,
                                                                      Take take) {
  constexpr std::size_t kVectors = 2;
#pragma GCC unroll 1
  for (std::size_t col = 0; col < kTileCols; col += 8 * kVectors) {
    __m256i sums[kTileRows * kVectors] = {};
#pragma GCC unroll 1
    for (std::size_t block = 0; block < k; block += kBlockSize) {
#pragma GCC unroll 2
      for (std::size_t first = 0; first < kBlockSize; first += kQuad) {
        const auto* b = reinterpret_cast<const __m256i*>(panel + (block + first) * kTileCols + col * kQuad);
#pragma GCC unroll 12
        for (std::size_t i = 0; i < kTileRows * kVectors; ++i) {
          const __m256i quad = _mm256_set1_epi32(load_quad(a + i / kVectors * a_stride + block + first));
          sums[i] = _mm256_add_epi16(sums[i], _mm256_maddubs_epi16(_mm256_loadu_si256(b + i % kVectors), quad));
          // Left free, the compiler regroups these additions and runs out of registers.
          asm("" : "+x"(sums[i]));
        }
      }
    }
#pragma GCC unroll 12
    for (std::size_t i = 0; i < kTileRows * kVectors; ++i)
      take(i / kVectors, col + i % kVectors * 8, _mm256_madd_epi16(sums[i], _mm256_set1_epi16(1)));
  }
}

MXV_TARGET_AVX2 void multiply_block_avx2(const std::int8_t* a, std::size_t a_stride, const std::int8_t* panel,
                                         Tile& tile) {
  static_assert(kBlockSize / 2 * kLargestInteger * (kLargestInteger + kAvx2Bias) <= INT16_MAX);
  for_each_short_sum(a, a_stride, panel, kBlockSize,
                     [&](std::size_t row, std::size_t col, __m256i sums) MXV_TARGET_AVX2 {
                       _mm256_store_si256(reinterpret_cast<__m256i*>(&tile.dot[row][col]), sums);
                     });
}

// The biased sums do wrap. But their excess is known, and so is the range of what is left.
MXV_TARGET_AVX2 void multiply_in_runs_avx2(const std::int8_t* a, std::size_t a_stride, const std::int8_t* panel,
                                           std::size_t k, std::size_t run, Tile& tile) {
  tile = {};
  for (std::size_t first = 0; first < k; first += run) {
    const std::size_t count = std::min(run, k - first);
    __m256i least[kTileRows];
    for (std::size_t row = 0; row < kTileRows; ++row) {
      const __m256i total = total_avx2(a + row * a_stride + first, count);
      for (std::size_t ahead = first + count; ahead < std::min(k, first + 2 * count); ahead += 64)
        __builtin_prefetch(a + row * a_stride + ahead);
      least[row] =
          _mm256_add_epi32(_mm256_mullo_epi32(total, _mm256_set1_epi32(kAvx2Bias)), _mm256_set1_epi32(INT16_MIN));
    }
    for_each_short_sum(a + first, a_stride, panel + first * kTileCols, count,
                       [&](std::size_t row, std::size_t col, __m256i sums) MXV_TARGET_AVX2 {
                         auto* dots = reinterpret_cast<__m256i*>(&tile.dot[row][col]);
                         const __m256i above =
                             _mm256_and_si256(_mm256_sub_epi32(sums, least[row]), _mm256_set1_epi32(UINT16_MAX));
                         *dots = _mm256_add_epi32(*dots, _mm256_add_epi32(least[row], above));
                       });
  }
}

MXV_TARGET_AVX512 void multiply_avx512(const std::int8_t* a, std::size_t a_stride, const std::int8_t* panel,
                                       std::size_t k, Tile& tile) {
  constexpr std::size_t kVectors = kTileCols / 16;
  __m512i sums[kTileRows * kVectors] = {};
  for (std::size_t first = 0; first < k; first += kQuad) {
    const auto* b = reinterpret_cast<const __m512i*>(panel + first * kTileCols);
#pragma GCC unroll 24
    for (std::size_t i = 0; i < kTileRows * kVectors; ++i) {
      const __m512i quad = _mm512_set1_epi32(load_quad(a + i / kVectors * a_stride + first));
      sums[i] = _mm512_dpbusd_epi32(sums[i], _mm512_loadu_si512(b + i % kVectors), quad);
    }
  }
#pragma GCC unroll 24
  for (std::size_t i = 0; i < kTileRows * kVectors; ++i) {
    _mm512_store_si512(&tile.dot[i / kVectors][i % kVectors * 16], sums[i]);
  }
}

#endif

template <auto Multiply>
void over_one_block(const std::int8_t* a, std::size_t a_stride, const std::int8_t* panel, Tile& tile) {
  Multiply(a, a_stride, panel, kBlockSize, tile);
}

}  // namespace

const DotKernel& dot_kernel() {
#if defined(__x86_64__)
  static constexpr DotKernel kAvx512{unpack_avx2, multiply_avx512, 128, over_one_block<multiply_avx512>};
  static constexpr DotKernel kAvx2{unpack_avx2, multiply_avx2, kAvx2Bias, multiply_block_avx2, multiply_in_runs_avx2};
  if (cpu_path() == CpuPath::avx512) return kAvx512;
  if (cpu_path() == CpuPath::avx2) return kAvx2;
#endif
  static constexpr DotKernel kPortable{unpack_portable, multiply_portable, 0, over_one_block<multiply_portable>};
  return kPortable;
}

}  // namespace mxv::reference::detail
