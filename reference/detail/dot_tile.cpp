#include "reference/detail/dot_tile.hpp"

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
        // The instruction wants one side unsigned, so A's signs move to B. A bias would overflow its 16-bit sums.
        const __m256i pairs =
            _mm256_maddubs_epi16(_mm256_abs_epi8(quad), _mm256_sign_epi8(_mm256_loadu_si256(b + i), quad));
        sums[i] = _mm256_add_epi32(sums[i], _mm256_madd_epi16(pairs, ones));
      }
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kVectors; ++i)
      _mm256_store_si256(reinterpret_cast<__m256i*>(tile.dot[row]) + i, sums[i]);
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

}  // namespace

const DotKernel& dot_kernel() {
#if defined(__x86_64__)
  static constexpr DotKernel kAvx512{unpack_avx2, multiply_avx512, 128};
  static constexpr DotKernel kAvx2{unpack_avx2, multiply_avx2, 0};
  if (cpu_path() == CpuPath::avx512) return kAvx512;
  if (cpu_path() == CpuPath::avx2) return kAvx2;
#endif
  static constexpr DotKernel kPortable{unpack_portable, multiply_portable, 0};
  return kPortable;
}

CodeTable code_table(int shift, int bias) {
  CodeTable table{};
  for (std::size_t code = 0; code < table.size(); ++code)
    table[code] = static_cast<std::int8_t>((kIntegerOf[code] << shift) + bias);
  return table;
}

Matrix<std::int8_t> unpack_rows(MatrixView<std::uint8_t> codes, MatrixView<std::uint8_t> choices,
                                const CodeTable* tables) {
  auto rows =
      Matrix<std::int8_t>::uninitialized((codes.rows() + kTileRows - 1) / kTileRows * kTileRows, codes.cols() * 2);
  dot_kernel().unpack(codes.data(), choices.flat(), tables, rows.data());
  std::ranges::fill(rows.flat().subspan(codes.size() * 2), 0);
  return rows;
}

Matrix<std::int8_t> unpack_panel(MatrixView<std::uint8_t> codes, MatrixView<std::uint8_t> choices,
                                 const CodeTable* tables) {
  // A few blocks at a time, so that the transposition stays in the first-level cache.
  constexpr std::size_t kBlocks = 8;
  const auto unpack = dot_kernel().unpack;
  auto panel = Matrix<std::int8_t>::uninitialized(codes.cols() * 2 / kQuad, kTileCols * kQuad);
  std::int8_t rows[kTileCols][kBlocks * kBlockSize] = {};
  for (std::size_t first = 0; first < choices.cols(); first += kBlocks) {
    const std::size_t count = std::min(kBlocks, choices.cols() - first);
    for (std::size_t row = 0; row < codes.rows(); ++row) {
      unpack(&codes(row, first * kBlockBytes), choices.row(row).subspan(first, count), tables, rows[row]);
    }
    std::int8_t* to = &panel(first * kBlockSize / kQuad, 0);
    for (std::size_t k = 0; k < count * kBlockSize; k += kQuad, to += kTileCols * kQuad) {
#pragma GCC unroll 64
      for (std::size_t row = 0; row < kTileCols; ++row) std::memcpy(to + row * kQuad, &rows[row][k], kQuad);
    }
  }
  return panel;
}

}  // namespace mxv::reference::detail
