#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "diagnose/detail/arrangement/faults.hpp"
#include "diagnose/detail/quantizers.hpp"
#include "diagnose/gemm.hpp"

namespace mxv::diagnose {

/// Which stored byte a kernel takes for each byte of a matrix.
struct Misreading {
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

enum class Rounding { nearest_even, truncated, ties_away, through_bf16 };

/// The factor that a kernel takes scale byte b for.
enum class ScaleMeaning : std::uint8_t {
  e8m0,        ///< 2^(b - 127), which is right.
  byte,        ///< b
  exponent,    ///< b - 127
  reciprocal,  ///< 2^(127 - b)
  ignored,     ///< 1
};

enum class CodeMeaning : std::uint8_t { right, other_format, subnormals_flushed };

/// How the values of an R x K operand are confused with their transpose.
enum class Transposition : std::uint8_t {
  none,
  read_by_columns,    ///< They lie row by row, and are read as if they lay column by column.
  stored_by_columns,  ///< The reverse.
};

/// How a kernel turns one operand's bytes into numbers.
struct Decoding {
  NibbleOrder nibbles = NibbleOrder::low_first;
  CodeMeaning codes = CodeMeaning::right;
  ScaleMeaning scales = ScaleMeaning::e8m0;
  Transposition transposition = Transposition::none;
};

struct BiasUse {
  double times = 1;
  bool by_row = false;
  bool after_rounding = false;
};

struct Factor {
  double value = 1;
  double slack = 0;  ///< Relative: how well the data, and float32, pin it down.
  bool after_rounding = false;
};

/// A guess at what a kernel does. It does not depend on the values, so it can be tried on several runs.
struct Hypothesis {
  const Quantizer* a_quantizer = nullptr;  ///< Null: A came quantised, or else it stays unquantised.
  bool a_unquantized = false;
  int a_scale_offset = 0;
  const Misreading* a_codes = nullptr;  ///< Null, here and below: read rightly.
  const Misreading* a_scales = nullptr;
  const Misreading* b_codes = nullptr;
  const Misreading* b_scales = nullptr;
  const ArrangementFault* b_rows_before = nullptr;  ///< B's rows were moved before it was laid out.
  const ArrangementFault* b_rows_after = nullptr;
  Decoding a;
  Decoding b;
  bool b_unquantized = false;
  const std::vector<double>* block_weights = nullptr;
  const Split* split = nullptr;
  Factor factor;
  BiasUse bias;
  Activation activation = Activation::none;
  bool gate_and_up_alternate = false;
  const reference::ElementFormat* output = &reference::kBf16;
  Rounding rounding = Rounding::nearest_even;
  bool c_transposed = false;
};

/// The quantisers that a kernel may apply to A. The first is the expected one.
std::vector<Quantizer> quantizers_of_a(const GemmExpectation& expectation);

/// The kernel with no fault. It points to `quantizer`.
Hypothesis expected_kernel(const GemmInputs& inputs, const GemmExpectation& expectation, const Quantizer& quantizer);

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
inline constexpr unsigned kADecoding = 1 << 13;
inline constexpr unsigned kBDecoding = 1 << 14;
inline constexpr unsigned kBias = 1 << 15;
inline constexpr unsigned kActivation = 1 << 16;
inline constexpr unsigned kBTransposed = 1 << 17;
}  // namespace part

struct GemmFault {
  Description description;
  unsigned parts = 0;
  /// Owns whatever it makes the hypothesis point to.
  std::function<void(Hypothesis&)> plant;
  int cost = 0;
  double fitted_bits = 0;  ///< The information in its fitted numbers. The evidence must exceed this too.
};

/// From the sum over each K block to their total, without the bias.
double accumulate(const Hypothesis& hypothesis, std::span<const double> terms);

float round_output(const Hypothesis& hypothesis, double value);
float round_to_bf16(double value, Rounding rounding = Rounding::nearest_even);

/// The sum of each part, not yet rounded.
std::vector<double> partial_sums(const Split& split, std::span<const double> terms);

}  // namespace mxv::diagnose
