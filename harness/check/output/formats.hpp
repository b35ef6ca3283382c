#pragma once

#include <string>
#include <vector>

#include "check/report.hpp"

// The reports that go to files (docs/checking.md).

namespace mxv::check {

std::string render_json(const std::vector<TargetReport>& reports);
std::string render_junit(const std::vector<TargetReport>& reports);
std::string render_page(const std::vector<TargetReport>& reports);

/// `text` with anything that is not UTF-8 replaced.
std::string valid_utf8(const std::string& text);

}  // namespace mxv::check
