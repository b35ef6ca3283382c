// Where the operands lie in memory. A reader gives each lane its part of a Fragment in separate moves, so that loads
// can run ahead: `load`, `measure`, which tells whether the values are usual, and `expand`. Rows past the end repeat
// the last one, and their results are never stored.
#pragma once

#include <cstddef>
#include <initializer_list>

#include "kernels/cuda/mxfp4.cuh"

namespace mxv::cuda {

constexpr int kGroupRows = 8;  ///< Rows of A, or columns of C, in a fragment.
constexpr int kTileRows = 16;  ///< Rows of B in one MMA, and in one tile of aiter_weight_16x16.
constexpr int kHalfBlock = kBlock / 2;

/// For a count of at least 1.
__host__ __device__ constexpr unsigned divide_up(unsigned count, unsigned part) { return (count - 1) / part + 1; }

__device__ inline unsigned row_in_group() { return lane_id() / 4; }
__device__ inline unsigned half_block_in_step() { return lane_id() % 4; }

__host__ __device__ constexpr unsigned padded_scale_columns(unsigned k) { return divide_up(k / kBlock, 8) * 8; }

/// aiter_e8m0_shuffle. The scales of a band of 32 rows lie together. Within it, a scale's offset is the sum of a part
/// for its row and a part for its column.
constexpr int kBandRows = 32;
__device__ inline size_t scale_band_offset(unsigned row, unsigned k) {
  return size_t{row / kBandRows * kBandRows} * padded_scale_columns(k);
}
__device__ inline unsigned scale_row_offset(unsigned row) { return row % 16 * 4 + row / 16 % 2; }
__device__ inline unsigned scale_column_offset(unsigned column) {
  return column / 8 * 256 + column % 4 * 64 + column / 4 % 2 * 2;
}

/// The scales' pattern repeats every four steps. So a reader skips by multiples of that, and the distance to a step
/// that it loads must not carry into the bits that its own step has below that.
constexpr int kPeriod = 4;

__device__ inline unsigned scale_step_offset(unsigned step) { return scale_column_offset(2 * step); }

/// The offset of this lane's scale.
__device__ inline size_t scale_offset(unsigned row, unsigned step, unsigned k) {
  return scale_band_offset(row, k) + scale_row_offset(row) + scale_column_offset(2 * step + half_block_in_step() / 2);
}

/// The index of this lane's first element in a row-major matrix.
__device__ inline size_t element_index(unsigned row, unsigned step, unsigned k) {
  return size_t{row} * k + (step * kStep + half_block_in_step() * kHalfBlock);
}

/// A as bf16, quantised on the way in.
struct PlainA {
  const uint16_t* elements;

  using Loaded = PlainHalfBlock;
  using Measured = MeasuredHalfBlock;

  __device__ PlainA reader(unsigned row, unsigned step, unsigned k) const {
    return {elements + element_index(row, step, k)};
  }

  __device__ uint32_t digest() const { return digest_of(elements); }

  __device__ void skip(int steps) { elements += steps * kStep; }

  __device__ Loaded load(int ahead) const {
    const auto* words = reinterpret_cast<const uint4*>(elements + ahead * kStep);
    return {{words[0], words[1]}};
  }

  __device__ static Measured measure(const Loaded& loaded) { return cuda::measure(loaded); }

  template <Range kRange>
  __device__ static Fragment expand(const Measured& measured) {
    return round_to_mxfp4<kRange>(measured);
  }
};

/// A already quantised: row-major codes and shuffled scales.
struct PackedA {
  const uint8_t* codes;
  const uint8_t* scales;

  static constexpr int kStepBytes = kStep / 2;

  using Loaded = PackedHalfBlock;
  using Measured = FactoredHalfBlock;

  __device__ PackedA reader(unsigned row, unsigned step, unsigned k) const {
    return {codes + element_index(row, step, k) / 2, scales + scale_offset(row, step, k)};
  }

  __device__ uint32_t digest() const { return digest_of(codes) ^ digest_of(scales); }

  __device__ void skip(int steps) { *this = {codes + steps * kStepBytes, scales + scale_step_offset(steps)}; }

  __device__ Loaded load(int ahead) const {
    return {*reinterpret_cast<const uint2*>(codes + ahead * kStepBytes), scales[scale_step_offset(ahead)]};
  }

  __device__ static Measured measure(const Loaded& loaded) { return {loaded.codes, factor_of(loaded.scale)}; }

  template <Range kRange>
  __device__ static Fragment expand(const Measured& measured) {
    return dequantize<kRange>(measured);
  }
};

/// B in aiter_weight_16x16, where an MX block of a tile is 256 consecutive bytes.
struct ShuffledB {
  const uint8_t* codes;
  const uint8_t* scales;

  static constexpr int kRowBytes = kBlock / 2;
  static constexpr int kBlockBytes = kTileRows * kRowBytes;
  static constexpr int kStepBytes = 2 * kBlockBytes;

  /// The scales of a row's band, from a step that is a multiple of kPeriod.
  __device__ const uint8_t* band(unsigned row, unsigned step, unsigned k) const {
    return scales + step / kPeriod * scale_step_offset(kPeriod) + scale_band_offset(row, k);
  }

  /// One thread asks for a tile's steps, from a multiple of kPeriod.
  __device__ void prefetch(unsigned first_row, unsigned step, unsigned steps, unsigned k) const {
    prefetch_in_bulk(codes + size_t{step} * kStepBytes + size_t{first_row} * (k / 2), steps * kStepBytes);
    prefetch_in_bulk(band(first_row, step, k), divide_up(steps, kPeriod) * scale_step_offset(kPeriod));
  }
};

/// Reads a tile of B. A lane takes two neighbouring rows, so that one load brings the scales of both, and so that its
/// sums are neighbours in C.
class TileReader {
 public:
  struct Loaded {
    uint2 codes[2];
    uint2 scales;  ///< A word for each row. It serves both tiles of the band, and two steps.
  };

  struct Measured {
    FactoredHalfBlock rows[2];
  };

  TileReader() = default;

  /// Only the last moves depend on the tile, so the readers of several tiles share the rest of the arithmetic.
  __device__ TileReader(const ShuffledB& b, unsigned first_row, unsigned step, unsigned k) {
    constexpr int kRowBytes = ShuffledB::kRowBytes;
    const unsigned half = half_block_in_step(), row = 2 * row_in_group();
    const unsigned in_step = half / 2 * ShuffledB::kBlockBytes + row * kRowBytes + half % 2 * (kRowBytes / 2);
    const unsigned in_band = scale_row_offset(row) + scale_column_offset(2 * step + half / 2);
    codes_ = b.codes + in_step + size_t{step} * ShuffledB::kStepBytes + size_t{first_row} * (k / 2);
    scales_ = b.scales + in_band / kWordBytes * kWordBytes + scale_band_offset(first_row, k);
    picker_ = 1U << kMantissaBits << 8 * (scale_step_offset(step) % kWordBytes + first_row / kTileRows % 2);
  }

  __device__ uint32_t digest_without_scales() const { return digest_of(codes_) ^ picker_; }
  __device__ uint32_t digest() const { return digest_without_scales() ^ digest_of(scales_); }

  __device__ void skip(int steps) {
    codes_ += steps * ShuffledB::kStepBytes;
    scales_ += scale_step_offset(steps);
  }

  __device__ Loaded load(int ahead) const {
    const auto words_at = [](const uint8_t* address) { return *reinterpret_cast<const uint2*>(address); };
    const uint8_t* codes = codes_ + ahead * ShuffledB::kStepBytes;
    return {{words_at(codes), words_at(codes + ShuffledB::kRowBytes)},
            words_at(scales_ + scale_step_offset(ahead) / kWordBytes * kWordBytes)};
  }

  /// Takes what `load(ahead)` gave. One dot product picks a scale out of its word and makes it a factor.
  __device__ Measured measure(const Loaded& loaded, int ahead) const {
    const uint32_t picker = picker_ << 8 * (scale_step_offset(ahead) % kWordBytes);
    return {{{loaded.codes[0], __dp4a(loaded.scales.x, picker, factor_of(0))},
             {loaded.codes[1], __dp4a(loaded.scales.y, picker, factor_of(0))}}};
  }

 private:
  static constexpr unsigned kWordBytes = sizeof(uint32_t);

  const uint8_t* codes_;
  const uint8_t* scales_;
  uint32_t picker_;
};

/// Looks through the scales of a band of B for unusual ones, in two neighbouring warps. Padding counts too, which can
/// only cost time.
class ScaleSurvey {
 public:
  /// Of the `steps` from `band` on, it takes the period of step `first` and every `stride`th after it.
  __device__ ScaleSurvey(const uint8_t* band, unsigned steps, unsigned first, unsigned stride)
      : words_(reinterpret_cast<const uint4*>(band) + threadIdx.x % kLoadsInPeriod),
        periods_(divide_up(steps, kPeriod)),
        period_(first / kPeriod + threadIdx.x / kLoadsInPeriod % kPeriodsAtOnce * stride),
        stride_(stride),
        first_(words_ + min(period_, periods_ - 1) * kLoadsInPeriod) {}

  __device__ uint32_t digest() const { return digest_of(first_); }

  /// In this lane's part.
  __device__ bool finds_unusual() {
    bool found = is_unusual(*first_);
#pragma unroll 4
    while ((period_ += kPeriodsAtOnce * stride_) < periods_) found |= is_unusual(words_[period_ * kLoadsInPeriod]);
    return found;
  }

 private:
  static constexpr unsigned kLoadsInPeriod = kBandRows * (kPeriod * kStep / kBlock) / sizeof(uint4);
  static constexpr unsigned kPeriodsAtOnce = 2 * kLanes / kLoadsInPeriod;

  __device__ static bool is_unusual(uint4 words) {
    bool found = false;
    for (const uint32_t word : {words.x, words.y, words.z, words.w}) found |= has_unusual_scale(word);
    return found;
  }

  const uint4* words_;
  unsigned periods_, period_, stride_;
  const uint4* first_;
};

/// The GPU divides slowly, so the host supplies a reciprocal. Exact for dividends below 2^31.
struct Divisor {
  unsigned value;
  uint64_t reciprocal;

  Divisor(unsigned value = 1) : value(value), reciprocal(((uint64_t{1} << 63) - 1) / value + 1) {}

  __device__ unsigned quotient(unsigned dividend) const { return __umul64hi(2 * dividend, reciprocal); }
  __device__ unsigned remainder(unsigned dividend) const { return dividend - quotient(dividend) * value; }
};

template <class A>
struct Problem {
  A a;
  ShuffledB b;
  uint16_t* c;
  unsigned m, n, k;
  unsigned steps_per_split;  ///< A multiple of kPeriod.
  Divisor blocks_along_m;
  Divisor shares_per_split;
};

}  // namespace mxv::cuda
