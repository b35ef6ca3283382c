// Doubled E2M1 values are integers up to 12, so the dot product of two blocks is a byte dot product.
#include "emulator/isa/matrix_fp4.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include <cstring>

#include "emulator/isa/matrix_sums.hpp"
#include "support/cpu_path.hpp"

namespace mxv::emulator::isa {
namespace {

alignas(16) constexpr std::array<int8_t, 16> kDoubled{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

/// dots[l][j] is four times the dot product of lane l of A with column j of B, in the same block.
template <unsigned Size>
struct alignas(64) Dots : std::array<std::array<i32, Size>, kWaveSize> {};

/// The most by which the scales of both operands together may differ, for a sum in float to be exact: the four dot
/// products of an output total under 2^15.
constexpr i32 kMostSpread = 9;

/// One operand's scales, relative to the largest.
struct RelativeScales {
  alignas(64) std::array<float, kWaveSize> factors;
  i32 least = 255;
  i32 most = 0;

  explicit RelativeScales(const Row& scales) {
    u32 lowest = 255;
    u32 highest = 0;
    for (const u32 scale : scales) {
      lowest = std::min(lowest, scale);
      highest = std::max(highest, scale);
    }
    least = static_cast<i32>(lowest);
    most = static_cast<i32>(highest);
    for (unsigned lane = 0; lane < kWaveSize; ++lane) factors[lane] = to_float((scales[lane] + 127 - highest) << 23);
  }

  /// Leaves out those that are NaN, or stand for a block of zeros.
  void sift(const Row* codes, const Row& scales) {
    Row counts;
    i32 lowest = 255;
    i32 highest = 0;
    for (unsigned lane = 0; lane < kWaveSize; ++lane) {
      const u32 magnitudes = (codes[0][lane] | codes[1][lane] | codes[2][lane] | codes[3][lane]) & 0x77777777;
      counts[lane] = (magnitudes != 0 ? ~0U : 0) & (scales[lane] != 255 ? ~0U : 0);
      lowest = std::min(lowest, static_cast<i32>(scales[lane] | (~counts[lane] & 255)));
      highest = std::max(highest, static_cast<i32>(scales[lane] & counts[lane]));
    }
    least = lowest <= highest ? lowest : 127;
    most = lowest <= highest ? highest : 127;
    for (unsigned lane = 0; lane < kWaveSize; ++lane) {
      factors[lane] =
          to_float(((scales[lane] + 127 - highest) << 23 & counts[lane]) | (scales[lane] == 255 ? kQuietNan : 0));
    }
  }
};

/// Whether only the addition to C rounds, if all is done in float.
bool sums_fit_a_float(const RelativeScales& a, const RelativeScales& b) {
  const i32 spread = a.most - a.least + b.most - b.least;
  const i32 exponent = a.most + b.most - 256;
  return spread <= kMostSpread && exponent - spread >= -126 && exponent <= 112 && std::max(a.most, b.most) < 255;
}

/// sums[i][j] is the sum over the blocks of output i, j, in units of the largest scales.
template <unsigned Size>
struct alignas(64) Sums : std::array<std::array<float, Size>, Size> {};

template <unsigned Size, auto FindDots>
void sums_from_dots(const Fp4Product& product, const RelativeScales& a, const RelativeScales& b, Sums<Size>& sums) {
  Dots<Size> dots;
  FindDots(product.a, product.b, dots);
  for (unsigned row = 0; row < Size; ++row) {
    for (unsigned column = 0; column < Size; ++column) {
      float sum = 0;
#pragma GCC unroll 4
      for (unsigned block = 0; block < kWaveSize; block += Size) {
        sum += static_cast<float>(dots[block + row][column]) * a.factors[block + row] * b.factors[block + column];
      }
      sums[row][column] = sum;
    }
  }
}

template <unsigned Size>
void dots_portable(const Row* a, const Row* b, Dots<Size>& dots) {
  std::array<std::array<i16, 32>, kWaveSize> left;
  std::array<std::array<i16, 32>, kWaveSize> right;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) {
    for (unsigned k = 0; k < 32; ++k) {
      left[lane][k] = i16{kDoubled[a[k / 8][lane] >> k % 8 * 4 & 15]};
      right[lane][k] = i16{kDoubled[b[k / 8][lane] >> k % 8 * 4 & 15]};
    }
  }
  for (unsigned lane = 0; lane < kWaveSize; ++lane) {
    for (unsigned column = 0; column < Size; ++column) {
      i32 sum = 0;
      for (unsigned k = 0; k < 32; ++k) sum += left[lane][k] * right[lane / Size * Size + column][k];
      dots[lane][column] = sum;
    }
  }
}

#if defined(__x86_64__)

/// Eight rows, each with four of a lane's values as bytes.
using Bytes = std::array<Row, 8>;

// x86 multiplies unsigned bytes by signed ones, so A is raised by 12 and 12 times B's sum is taken off again.
constexpr int8_t kRaise = 12;

MXV_TARGET_AVX2 __m256i expand_avx2(const Row* codes, unsigned row, unsigned lane, int8_t offset) {
  const __m256i values =
      _mm256_add_epi8(_mm256_broadcastsi128_si256(_mm_load_si128(reinterpret_cast<const __m128i*>(kDoubled.data()))),
                      _mm256_set1_epi8(offset));
  const __m256i word = _mm256_load_si256(reinterpret_cast<const __m256i*>(&codes[row / 2][lane]));
  return _mm256_shuffle_epi8(values,
                             _mm256_and_si256(row % 2 == 0 ? word : _mm256_srli_epi32(word, 4), _mm256_set1_epi8(15)));
}

/// Each dword of `halves` holds two 16-bit parts of its dot product.
template <unsigned Size>
MXV_TARGET_AVX2 void half_dots_avx2(const Row* a, const Row* b, Dots<Size>& halves) {
  constexpr std::size_t kAtOnce = 4;
  Bytes left;
  for (unsigned lane = 0; lane < kWaveSize; lane += 8) {
#pragma GCC unroll 8
    for (unsigned row = 0; row < 8; ++row)
      _mm256_store_si256(reinterpret_cast<__m256i*>(&left[row][lane]), expand_avx2(a, row, lane, kRaise));
  }
#pragma GCC unroll 1
  for (std::size_t first = 0; first < kWaveSize; first += 8) {
    __m256i columns[8];
    __m256i negated = _mm256_setzero_si256();
#pragma GCC unroll 8
    for (unsigned row = 0; row < 8; ++row) {
      columns[row] = expand_avx2(b, row, first, 0);
      negated = _mm256_sub_epi8(negated, columns[row]);
    }
    const __m256i excess = _mm256_maddubs_epi16(_mm256_set1_epi8(kRaise), negated);
#pragma GCC unroll 1
    for (std::size_t lane = first / Size * Size; lane < first / Size * Size + Size; lane += kAtOnce) {
      __m256i sums[kAtOnce]{excess, excess, excess, excess};
#pragma GCC unroll 32
      for (std::size_t step = 0; step < 8 * kAtOnce; ++step) {
        const __m256i bytes = _mm256_set1_epi32(static_cast<i32>(left[step / kAtOnce][lane + step % kAtOnce]));
        __m256i& sum = sums[step % kAtOnce];
        sum = _mm256_add_epi16(sum, _mm256_maddubs_epi16(bytes, columns[step / kAtOnce]));
        // The compiler would otherwise reorder the sums, and run out of registers.
        asm volatile("" : "+x"(sum));
      }
#pragma GCC unroll 4
      for (std::size_t each = 0; each < kAtOnce; ++each)
        _mm256_store_si256(reinterpret_cast<__m256i*>(&halves[lane + each][first % Size]), sums[each]);
    }
  }
}

template <unsigned Size>
MXV_TARGET_AVX2 void dots_avx2(const Row* a, const Row* b, Dots<Size>& dots) {
  half_dots_avx2<Size>(a, b, dots);
  for (auto& line : dots) {
    for (i32& dot : line) dot = static_cast<i16>(dot) + (dot >> 16);
  }
}

// The instruction that adds the halves multiplies too, so B's scales cost nothing once they are integers.
template <unsigned Size>
MXV_TARGET_AVX2 void sums_avx2(const Fp4Product& product, const RelativeScales& a, const RelativeScales& b,
                               Sums<Size>& sums) {
  constexpr unsigned kBlocks = kWaveSize / Size;
  constexpr float kToInteger = 1 << kMostSpread;
  Dots<Size> halves;
  half_dots_avx2<Size>(product.a, product.b, halves);
  alignas(64) std::array<float, kWaveSize> a_factors;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) a_factors[lane] = a.factors[lane] / kToInteger;
#pragma GCC unroll 1
  for (std::size_t first = 0; first < Size; first += 8) {
    __m256i b_factors[kBlocks];
    // No integer is NaN, so each sum starts as zero times B's scales.
    __m256 start = _mm256_setzero_ps();
#pragma GCC unroll 4
    for (std::size_t block = 0; block < kBlocks; ++block) {
      const __m256 factors = _mm256_load_ps(&b.factors[block * Size + first]);
      const __m256i whole = _mm256_cvtps_epi32(factors * kToInteger);
      b_factors[block] = _mm256_or_si256(whole, _mm256_slli_epi32(whole, 16));
      start = _mm256_fmadd_ps(factors, _mm256_setzero_ps(), start);
    }
#pragma GCC unroll 4
    for (std::size_t row = 0; row < Size; ++row) {
      __m256 sum = start;
#pragma GCC unroll 4
      for (std::size_t block = 0; block < kBlocks; ++block) {
        const __m256i both = _mm256_load_si256(reinterpret_cast<const __m256i*>(&halves[block * Size + row][first]));
        sum = _mm256_fmadd_ps(_mm256_cvtepi32_ps(_mm256_madd_epi16(both, b_factors[block])),
                              _mm256_set1_ps(a_factors[block * Size + row]), sum);
      }
      _mm256_store_ps(&sums[row][first], sum);
    }
  }
}

MXV_TARGET_AVX512 __m512i expand_avx512(const Row* codes, unsigned row, unsigned lane, int8_t offset) {
  const __m512i values =
      _mm512_add_epi8(_mm512_broadcast_i32x4(_mm_load_si128(reinterpret_cast<const __m128i*>(kDoubled.data()))),
                      _mm512_set1_epi8(offset));
  const __m512i word = _mm512_load_si512(&codes[row / 2][lane]);
  return _mm512_shuffle_epi8(values,
                             _mm512_and_si512(row % 2 == 0 ? word : _mm512_srli_epi32(word, 4), _mm512_set1_epi8(15)));
}

// Here B is the raised one: only the signed operand can be broadcast straight from memory.
// `take` is given the dot products of one lane of A with sixteen lanes of B.
template <unsigned Size, class Take>
MXV_TARGET_AVX512 void for_each_dots_avx512(const Row* a, const Row* b, Take take) {
  Bytes left;
  Row excess;
  for (unsigned lane = 0; lane < kWaveSize; lane += 16) {
    __m512i sum = _mm512_setzero_si512();
#pragma GCC unroll 8
    for (unsigned row = 0; row < 8; ++row) {
      const __m512i bytes = expand_avx512(a, row, lane, 0);
      _mm512_store_si512(&left[row][lane], bytes);
      sum = _mm512_add_epi8(sum, bytes);
    }
    const __m512i zero = _mm512_setzero_si512();
    _mm512_store_si512(&excess[lane], _mm512_sub_epi32(zero, _mm512_dpbusd_epi32(zero, _mm512_set1_epi8(kRaise), sum)));
  }
  for (unsigned first = 0; first < kWaveSize; first += 16) {
    __m512i columns[8];
#pragma GCC unroll 8
    for (unsigned row = 0; row < 8; ++row) columns[row] = expand_avx512(b, row, first, kRaise);
    // Sixteen sums at once hide the latency of each.
    for (unsigned lane = first / Size * Size; lane < first / Size * Size + Size; lane += 16) {
      __m512i sums[16];
#pragma GCC unroll 16
      for (unsigned each = 0; each < 16; ++each) sums[each] = _mm512_set1_epi32(static_cast<i32>(excess[lane + each]));
#pragma GCC unroll 128
      for (unsigned step = 0; step < 128; ++step) {
        const __m512i bytes = _mm512_set1_epi32(static_cast<i32>(left[step / 16][lane + step % 16]));
        sums[step % 16] = _mm512_dpbusd_epi32(sums[step % 16], columns[step / 16], bytes);
      }
#pragma GCC unroll 16
      for (unsigned each = 0; each < 16; ++each) take(lane + each, first, sums[each]);
    }
  }
}

template <unsigned Size>
MXV_TARGET_AVX512 void dots_avx512(const Row* a, const Row* b, Dots<Size>& dots) {
  for_each_dots_avx512<Size>(a, b, [&](unsigned lane, unsigned first, __m512i found) MXV_TARGET_AVX512 {
    _mm512_store_si512(&dots[lane][first % Size], found);
  });
}

// Scaling each dot product as it is found keeps the other execution units busy too.
template <unsigned Size>
MXV_TARGET_AVX512 void sums_avx512(const Fp4Product& product, const RelativeScales& a, const RelativeScales& b,
                                   Sums<Size>& sums) {
  for_each_dots_avx512<Size>(product.a, product.b, [&](unsigned lane, unsigned first, __m512i found) MXV_TARGET_AVX512 {
    float* sum = &sums[lane % Size][first % Size];
    const __m512 scaled = _mm512_mul_ps(_mm512_cvtepi32_ps(found), _mm512_set1_ps(a.factors[lane]));
    const __m512 earlier = _mm512_maskz_load_ps(first < Size ? 0 : 0xFFFF, sum);
    _mm512_store_ps(sum, _mm512_fmadd_ps(scaled, _mm512_load_ps(&b.factors[first]), earlier));
  });
}

/// A doubled value still fits in a byte when it is shifted by this many bits.
constexpr i32 kMostShift = 3;
constexpr int8_t kShiftedRaise = kRaise << kMostShift;

/// Each value is shifted by as much as its scale exceeds `least`, and raised by `raise`. Gives the sum of each lane's.
[[gnu::always_inline]] MXV_TARGET_AVX512 inline Row expand_shifted_avx512(const Row* codes, const Row& scales,
                                                                          i32 least, int8_t raise, Bytes& bytes) {
  Row totals;
#pragma GCC unroll 4
  for (unsigned lane = 0; lane < kWaveSize; lane += 16) {
    const __m512i shift = _mm512_sub_epi32(_mm512_load_si512(&scales[lane]), _mm512_set1_epi32(least));
    // Raised values are not negative, so that a shift of four at once spills nothing.
    const __m512i rest = _mm512_sub_epi8(_mm512_set1_epi8(raise), _mm512_sllv_epi32(_mm512_set1_epi8(kRaise), shift));
    __m512i total = _mm512_setzero_si512();
#pragma GCC unroll 8
    for (unsigned row = 0; row < 8; ++row) {
      const __m512i raised = expand_avx512(codes, row, lane, kRaise);
      _mm512_store_si512(&bytes[row][lane], _mm512_add_epi8(_mm512_sllv_epi32(raised, shift), rest));
      total = _mm512_add_epi8(total, raised);
    }
    total = _mm512_dpbusd_epi32(_mm512_set1_epi32(-32 * kRaise), total, _mm512_set1_epi8(1));
    _mm512_store_si512(&totals[lane], _mm512_sllv_epi32(total, shift));
  }
  return totals;
}

/// With the scales in the values, one integer sum serves all blocks.
template <unsigned Size>
MXV_TARGET_AVX512 void multiply_shifted_avx512(const Fp4Product& product, i32 a_least, i32 b_least) {
  Bytes left;
  Bytes right;
  const Row totals = expand_shifted_avx512(product.a, *product.a_scale, a_least, 0, left);
  expand_shifted_avx512(product.b, *product.b_scale, b_least, kShiftedRaise, right);
  std::array<i32, Size> excess{};
#pragma GCC unroll 4
  for (unsigned block = 0; block < kWaveSize; block += Size) {
    for (unsigned row = 0; row < Size; ++row) excess[row] += static_cast<i32>(totals[block + row]);
  }
  for (i32& each : excess) each *= -kShiftedRaise;
  // A broadcast from memory costs nothing, but the compiler would rather shuffle what it still has in registers.
  asm volatile("" ::"r"(&left), "r"(&excess) : "memory");
  const __m512 unit = _mm512_set1_ps(to_float(static_cast<u32>(a_least + b_least - 256 + 127) << 23));
  const Row* const c = product.c;
  Row* const d = product.d;
  // Sixteen sums at once hide the latency of each.
  constexpr unsigned kAcross = Size / 16;
  constexpr unsigned kRows = 16 / kAcross;
#pragma GCC unroll 1
  for (std::size_t first = 0; first < Size; first += kRows) {
    __m512i sums[16];
#pragma GCC unroll 16
    for (unsigned each = 0; each < 16; ++each) sums[each] = _mm512_set1_epi32(excess[first + each / kAcross]);
#pragma GCC unroll 1
    for (std::size_t block = 0; block < kWaveSize; block += Size) {
      const u32* rows = &left[0][block + first];
#pragma GCC unroll 128
      for (unsigned step = 0; step < 128; ++step) {
        const unsigned part = step / 16;
        const unsigned each = step % 16;
        const __m512i columns = _mm512_load_si512(&right[part][block + each % kAcross * 16]);
        const __m512i row = _mm512_set1_epi32(static_cast<i32>(rows[part * kWaveSize + each / kAcross]));
        sums[each] = _mm512_dpbusd_epi32(sums[each], columns, row);
      }
    }
#pragma GCC unroll 16
    for (unsigned each = 0; each < 16; ++each) {
      const auto [reg, lane] = result_row(Size, each / kAcross);
      const std::size_t at = reg + first / 2;
      const unsigned column = lane + each % kAcross * 16;
      const __m512 sum = _mm512_fmadd_ps(_mm512_cvtepi32_ps(sums[each]), unit, _mm512_load_ps(&c[at][column]));
      const __mmask16 is_nan = _mm512_cmpunord_ps_mask(sum, sum);
      _mm512_store_ps(&d[at][column], _mm512_mask_mov_ps(sum, is_nan, _mm512_set1_ps(to_float(kQuietNan))));
    }
  }
}

#endif

/// For scales so close that only this addition rounds.
template <unsigned Size>
void add_in_float(const Sums<Size>& sums, float unit, const Fp4Product& product) {
  const Row* const c = product.c;
  Row* const d = product.d;
#pragma GCC unroll 16
  for (unsigned row = 0; row < Size; ++row) {
    const auto [reg, lane] = result_row(Size, row);
    std::array<u32, Size> result;
    for (unsigned column = 0; column < Size; ++column)
      result[column] = canonical(to_float(c[reg][lane + column]) + sums[row][column] * unit);
    std::memcpy(&d[reg][lane], result.data(), sizeof result);
  }
}

template <unsigned Size>
void add_exactly(const Dots<Size>& dots, const Fp4Product& product) {
  std::array<Row, Size * Size / kWaveSize> result;
  std::array<double, kWaveSize> a;
  std::array<double, kWaveSize> b;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) {
    a[lane] = scale_factor((*product.a_scale)[lane]) / 4;
    b[lane] = scale_factor((*product.b_scale)[lane]);
  }
  for (unsigned row = 0; row < Size; ++row) {
    const auto [reg, lane] = result_row(Size, row);
    const auto term = [&](unsigned block, unsigned column) {
      return dots[block * Size + row][column] * a[block * Size + row] * b[block * Size + column];
    };
    add_terms<Size, kWaveSize / Size>(kWaveSize / Size, term, &product.c[reg][lane], &result[reg][lane]);
  }
  std::ranges::copy(result, product.d);
}

template <unsigned Size, auto FindDots, auto FindSums = sums_from_dots<Size, FindDots>>
void multiply(const Fp4Product& product) {
  RelativeScales a(*product.a_scale);
  RelativeScales b(*product.b_scale);
  if (!sums_fit_a_float(a, b)) {
    a.sift(product.a, *product.a_scale);
    b.sift(product.b, *product.b_scale);
  }
  if (sums_fit_a_float(a, b)) {
    Sums<Size> sums;
    FindSums(product, a, b, sums);
    add_in_float<Size>(sums, to_float(static_cast<u32>(a.most + b.most - 256 + 127) << 23), product);
  } else {
    Dots<Size> dots;
    FindDots(product.a, product.b, dots);
    add_exactly<Size>(dots, product);
  }
}

#if defined(__x86_64__)
template <unsigned Size>
MXV_TARGET_AVX512 void multiply_avx512(const Fp4Product& product) {
  const RelativeScales a(*product.a_scale);
  const RelativeScales b(*product.b_scale);
  if (std::max(a.most - a.least, b.most - b.least) <= kMostShift && sums_fit_a_float(a, b))
    return multiply_shifted_avx512<Size>(product, a.least, b.least);
  PerCpuPath<multiply<Size, dots_avx512<Size>, sums_avx512<Size>>>::avx512(product);
}
#endif

template <unsigned Size>
Fp4Multiplier multiplier_for() {
#if defined(__x86_64__)
  if (cpu_path() == CpuPath::avx512) return multiply_avx512<Size>;
  if (cpu_path() == CpuPath::avx2) return PerCpuPath<multiply<Size, dots_avx2<Size>, sums_avx2<Size>>>::avx2;
#endif
  return multiply<Size, dots_portable<Size>>;
}

}  // namespace

Fp4Multiplier fp4_multiplier(unsigned size) { return size == 16 ? multiplier_for<16>() : multiplier_for<32>(); }

}  // namespace mxv::emulator::isa
