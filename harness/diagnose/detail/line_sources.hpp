#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

// Rows or columns that hold the right values in the wrong place.

namespace mxv::diagnose {

/// For each of `lines` actual lines, an expected line that it equals by `holds(actual, expected)`. Nothing if some line
/// equals none, or if the search would take long.
std::optional<std::vector<std::size_t>> find_line_sources(std::size_t lines,
                                                          const std::function<bool(std::size_t, std::size_t)>& holds);

/// Such as "rows 0 to 15 hold rows 16 to 31, and row 20 holds row 3". Some line is not in its place.
std::string describe_line_sources(const std::vector<std::size_t>& sources, std::string_view noun);

}  // namespace mxv::diagnose
