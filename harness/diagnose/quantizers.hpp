#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "diagnose/account.hpp"
#include "reference/quantize.hpp"

namespace mxv::diagnose {

/// Mistakes in quantising that no convention makes.
enum class QuantSlip {
  none,
  truncated,        ///< Elements round toward zero.
  unrounded_scale,  ///< Elements are divided by amax / 6, though a power of two is stored.
  via_bf16,         ///< Wider inputs are rounded to bf16 first.
};

struct Quantizer {
  reference::QuantRules rules;
  QuantSlip slip = QuantSlip::none;
  const reference::Convention* convention = nullptr;  ///< Null if it has no name.
  Account account;
  int cost = 0;

  std::vector<std::uint8_t> scales(reference::MatrixView<float> x) const;
  /// `scale_offset` is added to each scale before the elements are divided by it.
  reference::Quantized apply(reference::MatrixView<float> x, int scale_offset = 0) const;
};

/// `expected` first, then the other conventions, then every pair of rules and every slip. Their accounts say how
/// `subject`, such as "A", differs from what was expected.
std::vector<Quantizer> quantizers(const reference::Convention& expected, std::string_view subject);

/// The largest magnitude, or NaN if there is one.
float block_maximum(std::span<const float> block);

/// The codes of `x` under the given scales.
reference::Matrix<std::uint8_t> encode_under(reference::MatrixView<float> x, std::span<const std::uint8_t> scales,
                                             reference::TieRule ties);

/// Bf16 values on which all scale rules and tie rules differ, within any six blocks that follow each other. Runs
/// continue one another.
reference::Matrix<float> probe_values(std::size_t rows, std::size_t k, std::size_t run);

/// How many runs of that size it takes to see every rule twice.
std::size_t probe_runs(std::size_t rows, std::size_t k);

}  // namespace mxv::diagnose
