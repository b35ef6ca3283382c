#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mxv::diagnose {

struct Range {
  std::size_t first = 0;
  std::size_t end = 0;

  std::size_t size() const { return end - first; }
};

/// The runs of true.
std::vector<Range> ranges_of(const std::vector<bool>& flags);

/// "row 3", or "rows 0 to 15, 20 and 32 to 47".
std::string name_ranges(std::string_view noun, const std::vector<Range>& ranges);

/// "1 row", or "2,880 rows".
std::string counted(std::size_t count, std::string_view noun);

std::string joined(const std::vector<std::string>& parts, std::string_view separator);

/// "a", "a and b", or "a, b and c".
std::string listed(std::vector<std::string> parts);

/// Never "100%" or "0%" of a share that is neither.
std::string percent(double share);

std::string capitalized(std::string text);

/// Appends `item` unless it is there already.
void add_once(std::vector<std::string>& list, std::string_view item);

}  // namespace mxv::diagnose
