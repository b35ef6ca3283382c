#pragma once

#include "run/options.hpp"
#include "run/report.hpp"

namespace mxv::run {

/// Whether the line is about the whole program, rather than about some of its tests.
bool names_program(const KnownFailure& line, const std::vector<std::string>& command);

/// Turns the listed errors into warnings, and notes each line that names something which ran without that error.
void excuse(const std::vector<KnownFailure>& lines, Report& report);

}  // namespace mxv::run
