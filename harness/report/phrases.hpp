#pragma once

#include <string>
#include <vector>

#include "check/report.hpp"

// The wording that the text, HTML and JUnit reports share.

namespace mxv::report {

using namespace check;

/// "error: mismatch in mxv_gemm at 1x16x64, normal values".
std::string heading_of(const Failure& failure);

/// The shapes on which the suite saw it, unless that is just the one in the heading.
std::string where_seen(const Failure& failure);

/// A command that a shell will take. Empty if the case was not saved.
std::string replay_command(const Failure& failure);

/// How much was run and judged, and on what.
std::string extent_of(const TargetReport& report);

/// What could not be checked, known failures that passed, a policy's verdicts, and notes: one sentence each.
std::vector<std::string> remarks_of(const TargetReport& report);

}  // namespace mxv::report
