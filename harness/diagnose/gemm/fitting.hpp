#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "diagnose/gemm/trial.hpp"

// Faults with numbers in them, which come from the data.

namespace mxv::diagnose {

/// The constant that C is multiplied by, if one gives all of `screen` and a larger sample of `trials`.
std::optional<Fault> fit_factor(const Hypothesis& hypothesis, std::span<const Output> screen, std::span<Trial> trials);

/// C as a weighted sum of the K blocks' contributions, by least squares.
struct BlockFit {
  std::vector<double> weights;
  double uncertainty = 0;  ///< The standard error of a weight.
  double residual = 0;     ///< The norm of what is left, over that of C.
};

/// Nothing if there are too few outputs.
std::optional<BlockFit> fit_blocks(const Hypothesis& hypothesis, std::span<Trial> trials);

/// The simple weights that `fit` suggests, as faults to be tried.
std::vector<Fault> weight_faults(const BlockFit& fit);

/// K ranges dropped or doubled at either end, and single blocks: for outputs too few to fit.
std::vector<Fault> range_faults(std::size_t blocks);

/// Says which weights of `fit` are clearly not 1. Empty if there are none, or if it fits badly.
std::string describe_fit(const BlockFit& fit);

}  // namespace mxv::diagnose
