#pragma once

#include <string>

#include "run/report.hpp"
#include "support/terminal.hpp"

namespace mxv::run {

/// The summary that follows the program's own output.
std::string render_text(const Report& report, const Palette& palette);
std::string render_json(const Report& report);
std::string render_junit(const Report& report);
std::string render_sarif(const Report& report);
std::string render_html(const Report& report);

}  // namespace mxv::run
