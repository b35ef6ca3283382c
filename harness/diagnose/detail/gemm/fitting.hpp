#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "diagnose/detail/gemm/observed_run.hpp"

// Faults with numbers in them, which come from the data.

namespace mxv::diagnose {

/// The constant that C is multiplied by, if one gives all of `screen` and a larger sample of `runs`.
std::optional<GemmFault> fit_factor(const Hypothesis& hypothesis, std::span<const ObservedOutput> screen,
                                    std::span<ObservedRun> runs);

/// C as a weighted sum of the K blocks' contributions, by least squares.
struct BlockFit {
  std::vector<double> weights;
  double uncertainty = 0;  ///< The standard error of a weight.
  double residual = 0;     ///< The norm of what is left, over that of C.
};

/// Nothing if there are too few outputs.
std::optional<BlockFit> fit_blocks(const Hypothesis& hypothesis, std::span<ObservedRun> runs);

/// The simple weights that `fit` suggests, as faults to be tried.
std::vector<GemmFault> weight_faults(const BlockFit& fit);

/// The usual factors, for outputs to which none can be fitted.
std::vector<GemmFault> power_of_two_faults();

/// K ranges dropped or doubled at either end, and single blocks: for outputs too few to fit.
std::vector<GemmFault> range_faults(std::size_t blocks);

/// Says which weights of `fit` are clearly not 1. Empty if there are none, or if it fits badly.
std::string describe_fit(const BlockFit& fit);

}  // namespace mxv::diagnose
