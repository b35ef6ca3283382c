#pragma once

#include "check/report.hpp"
#include "leaderboard/task.hpp"

namespace mxv::check {

/// `task` is the contest task that it is an entry to, if any.
inline Entry gemm_entry(const std::string& task = "") {
  return make_entry({.symbol = "mxv_gemm", .task = task}, {.policy = leaderboard::policy()});
}

/// A target that passed at 1x16x64, and has one mismatch at both 2x16x64 and 3x16x64.
inline TargetReport failing_report(const std::string& name) {
  const Entry gemm = gemm_entry();
  TargetReport report{.name = name, .entries = {gemm}, .cases = 3};
  report.shapes = {{gemm, {1, 16, 64}, Outcome::Status::passed, 1},
                   {gemm, {2, 16, 64}, Outcome::Status::failed, 1},
                   {gemm, {3, 16, 64}, Outcome::Status::failed, 1}};
  report.failures = {{{FindingKind::mismatch, Severity::error, "in " + name},
                      Reproduction{{gemm, {2, 16, 64}, "normal"}},
                      {{2, 16, 64}, {3, 16, 64}}}};
  report.settle();
  return report;
}

}  // namespace mxv::check
