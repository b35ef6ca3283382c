#pragma once

#include <memory>
#include <vector>

#include "check/call.hpp"
#include "diagnose/damage.hpp"

namespace mxv::check {

/// A problem, and what the model says of it.
struct Expectation {
  std::shared_ptr<const fixtures::Problem> problem;
  /// Empty for the quantiser, whose answer the problem holds.
  reference::ExactProduct product;
};

Expectation expectation_of(Entry entry, std::shared_ptr<const fixtures::Problem> problem,
                           const reference::GemmOptions& options);

/// How the outputs of one call compare with the model's.
struct Comparison {
  /// `mismatch`, `unwritten-output` and `unspecified`. The `site` of each sums up the look of the damage.
  std::vector<Finding> findings;
  /// One cell for each element of C, or of the quantiser's input. Empty if all is right.
  diagnose::ErrorMap errors;
  std::size_t judged = 0;
  /// Of those, the ones that had to be right to the bit.
  std::size_t judged_exactly = 0;
  bool wrote_anything = true;
  bool leaderboard_accepts = true;
};

/// The `site` of damage that holds NaN or Inf starts with this.
inline constexpr std::string_view kNonfiniteDamage = "nonfinite";

inline bool is_wrong_output(const Finding& finding) {
  return finding.kind == FindingKind::mismatch || finding.kind == FindingKind::unwritten_output;
}

/// If `sampled`, only some workgroups ran, so whatever they did not produce is left out.
Comparison compare(const Call& call, const Expectation& expected, const CallResult& result, bool sampled);

}  // namespace mxv::check
