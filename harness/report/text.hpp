#pragma once

#include <string>
#include <vector>

#include "check/report.hpp"
#include "support/terminal.hpp"

namespace mxv::report {

using namespace check;

struct TextOptions {
  Palette palette;
  /// Adds the counts of each launch.
  bool stats = false;
};

/// The report as a person reads it. It ends with the verdict.
std::string render_text(const TargetReport& report, const TextOptions& options = {});

/// One line on several targets.
std::string render_summary(const std::vector<TargetReport>& reports, const Palette& palette = {});

}  // namespace mxv::report
