#pragma once

#include <string>
#include <vector>

#include "check/report.hpp"

// The reports that go to files (docs/reports.md).

namespace mxv::report {

using namespace check;

std::string render_json(const std::vector<TargetReport>& reports);
std::string render_junit(const std::vector<TargetReport>& reports);
std::string render_page(const std::vector<TargetReport>& reports);
std::string render_sarif(const std::vector<TargetReport>& reports);

/// The same for bare findings. `file` stands for the place of one that has no source line.
std::string sarif_of(const std::vector<std::pair<Finding, std::string>>& findings_and_files, bool all_was_checked);

}  // namespace mxv::report
