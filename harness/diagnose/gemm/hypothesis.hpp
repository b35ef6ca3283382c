#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "diagnose/arrangement/slips.hpp"
#include "diagnose/quantizers.hpp"

namespace mxv::diagnose {

/// Which stored byte a kernel takes for each byte of a matrix.
struct Reading {
  Rearrangement moves;
  std::uint8_t fill = 0;  ///< What it finds where the data does not say: outside the buffer, or in another's padding.
};

/// K, cut into parts whose sums pass through bf16.
struct Split {
  enum class Sum {
    in_float32,  ///< Each part is rounded, and they are added in float32.
    in_bf16,     ///< Each part is rounded, and so is each addition.
    running,     ///< Each part is added to an accumulator, which is then rounded.
  };

  std::vector<std::size_t> part_of_block;
  std::size_t parts = 0;
  Sum sum = Sum::in_bf16;
  bool truncating = false;
};

enum class Rounding { nearest_even, truncated, ties_away, through_f16 };

struct Factor {
  double value = 1;
  double slack = 0;  ///< Relative: how well the data, and float32, pin it down.
  bool after_rounding = false;
};

/// All that a kernel is supposed to have done. It is independent of the values, so it can be tried on several runs.
struct Hypothesis {
  const Quantizer* a_quantizer = nullptr;  ///< Null: A came quantised, or else it stays unquantised.
  bool a_unquantized = false;
  int a_scale_offset = 0;
  const Reading* a_codes = nullptr;  ///< Null, here and below: read rightly.
  const Reading* a_scales = nullptr;
  const Reading* b_codes = nullptr;
  const Reading* b_scales = nullptr;
  const Slip* b_rows_before = nullptr;  ///< B's rows were moved before it was laid out.
  const Slip* b_rows_after = nullptr;
  NibbleOrder b_nibbles = NibbleOrder::low_first;
  bool b_unquantized = false;
  const std::vector<double>* block_weights = nullptr;
  const Split* split = nullptr;
  Factor factor;
  Rounding rounding = Rounding::nearest_even;
  bool c_transposed = false;
};

/// The parts of a kernel. Two faults make a pair only if they lie in different parts.
namespace part {
inline constexpr unsigned kAQuantizer = 1 << 0;
inline constexpr unsigned kAScaleOffset = 1 << 1;
inline constexpr unsigned kACodes = 1 << 2;
inline constexpr unsigned kAScales = 1 << 3;
inline constexpr unsigned kBCodes = 1 << 4;
inline constexpr unsigned kBScales = 1 << 5;
inline constexpr unsigned kBRows = 1 << 6;
inline constexpr unsigned kNibbles = 1 << 7;
inline constexpr unsigned kWeights = 1 << 8;
inline constexpr unsigned kSplit = 1 << 9;
inline constexpr unsigned kFactor = 1 << 10;
inline constexpr unsigned kRounding = 1 << 11;
inline constexpr unsigned kOutputOrder = 1 << 12;
}  // namespace part

struct Fault {
  Account account;
  unsigned parts = 0;
  /// Owns whatever it makes the hypothesis point to.
  std::function<void(Hypothesis&)> plant;
  int cost = 0;
  double fitted_bits = 0;  ///< What it took from the data, which therefore is no evidence for it.
};

/// From the sum over each K block to the value that is rounded for the output.
double accumulate(const Hypothesis& hypothesis, std::span<const double> terms);

float round_to_bf16(double value, Rounding rounding = Rounding::nearest_even);

/// The sum of each part, not yet rounded.
std::vector<double> partial_sums(const Split& split, std::span<const double> terms);

}  // namespace mxv::diagnose
