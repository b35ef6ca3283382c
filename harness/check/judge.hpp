#pragma once

#include <memory>
#include <vector>

#include "check/call.hpp"
#include "diagnose/damage.hpp"

namespace mxv::check {

/// Inputs, and what the model says of them.
struct Expectation {
  InputsPtr inputs;
  operations::Answer answer;
};

/// How the outputs of one call compare with the model's.
struct Comparison {
  /// `mismatch`, `unwritten-output` and `unspecified`. The `site` of each sums up the look of the damage.
  std::vector<Finding> findings;
  /// One cell for each element of the result. Empty if all is right.
  diagnose::ErrorMap errors;
  std::size_t judged = 0;
  /// Of those, the ones that had to be right to the bit.
  std::size_t judged_exactly = 0;
  bool wrote_anything = true;
  /// Whether a wrong element is NaN or Inf.
  bool has_nonfinite = false;
  /// As in `Marking`.
  std::optional<bool> is_close;
  Names readings;
};

inline bool is_wrong_output(const Finding& finding) {
  return finding.kind == FindingKind::mismatch || finding.kind == FindingKind::unwritten_output;
}

/// If `sampled`, only some workgroups ran, so whatever they did not produce is left out.
Comparison compare(const Call& call, const Expectation& expected, const CallResult& result, bool sampled);

}  // namespace mxv::check
