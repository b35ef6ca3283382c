#pragma once

#include <filesystem>

#include "run/report.hpp"

namespace mxv::run {

/// Adds what the program's processes wrote below `folder`, which was their MXVERIFY_REPORT_DIR, and what of that leaves
/// the run unchecked. `report.status` must be set first.
void gather(const std::filesystem::path& folder, Report& report);

}  // namespace mxv::run
