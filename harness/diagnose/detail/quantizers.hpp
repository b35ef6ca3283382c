#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "diagnose/detail/description.hpp"
#include "reference/quantize.hpp"

namespace mxv::diagnose {

/// Mistakes in quantising that no convention makes.
enum class QuantFault {
  none,
  truncated,             ///< Elements round toward zero.
  unrounded_scale,       ///< Elements are divided by amax / 6, though a power of two is stored.
  unrounded_reciprocal,  ///< The same, by multiplying with 1 / (amax / 6).
  unrounded_factor,      ///< The same, by multiplying with 6 / amax.
  flushed,               ///< Elements that should get subnormal codes become zero.
  unsaturated,           ///< Elements beyond the largest code become Inf or NaN.
  via_bf16,              ///< Wider inputs are rounded to bf16 first.
};

struct Quantizer {
  reference::QuantRules rules;
  const reference::ElementFormat* format = &reference::kMxfp4;
  QuantFault fault = QuantFault::none;
  const reference::Convention* convention = nullptr;  ///< Null if it has no name.
  Description description;
  int cost = 0;

  std::vector<std::uint8_t> scales(reference::MatrixView<float> x) const;
  /// `scale_offset` is added to each scale before the elements are divided by it.
  reference::Quantized apply(reference::MatrixView<float> x, int scale_offset = 0) const;
};

/// `expected` first, then the other conventions, then every pair of rules, and every fault under every scale rule.
/// Their descriptions say how `subject`, such as "A", differs from what was expected.
std::vector<Quantizer> quantizers(const reference::Convention& expected, std::string_view subject,
                                  const reference::ElementFormat& format);

/// The largest magnitude, or NaN if there is one.
float block_maximum(std::span<const float> block);

/// The codes of `x` under the given scales.
reference::Matrix<std::uint8_t> encode_under(reference::MatrixView<float> x, std::span<const std::uint8_t> scales,
                                             reference::TieRule ties, const reference::ElementFormat& format);

/// Bf16 values on which all scale rules and tie rules differ, within any six blocks that follow each other. Runs
/// continue one another.
reference::Matrix<float> probe_values(std::size_t rows, std::size_t k, std::size_t run);

/// How many runs of that size it takes to see every rule twice.
std::size_t probe_runs(std::size_t rows, std::size_t k);

}  // namespace mxv::diagnose
