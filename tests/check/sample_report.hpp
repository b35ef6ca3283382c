#pragma once

#include "check/report.hpp"

namespace mxv::check {

/// A target that passed at 1x16x64, and has one mismatch at both 2x16x64 and 3x16x64.
inline TargetReport failing_report(const std::string& name) {
  TargetReport report{.name = name, .cases = 3};
  report.shapes = {{Entry::gemm, {1, 16, 64}, Outcome::Status::passed, 1},
                   {Entry::gemm, {2, 16, 64}, Outcome::Status::failed, 1},
                   {Entry::gemm, {3, 16, 64}, Outcome::Status::failed, 1}};
  report.faults = {{{FindingKind::mismatch, Severity::error, "in " + name},
                    Reproduction{{Entry::gemm, {2, 16, 64}}},
                    {{2, 16, 64}, {3, 16, 64}}}};
  report.settle();
  return report;
}

}  // namespace mxv::check
