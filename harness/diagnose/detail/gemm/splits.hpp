#pragma once

#include <optional>
#include <span>
#include <vector>

#include "diagnose/detail/gemm/observed_run.hpp"

namespace mxv::diagnose {

/// Partial sums that pass through bf16 in a fixed order, for each usual way to split K.
std::vector<GemmFault> split_faults(std::size_t blocks);

struct UnorderedSplit {
  Description description;
  std::string outcome;
};

/// Finds a split whose partial sums, added in bf16 in an order that differs from output to output, give C. Atomic
/// additions do that.
std::optional<UnorderedSplit> fit_unordered_split(const Hypothesis& hypothesis, std::span<ObservedRun> runs);

}  // namespace mxv::diagnose
