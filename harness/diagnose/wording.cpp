#include "diagnose/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "support/terminal.hpp"

namespace mxv::diagnose {

std::vector<Range> ranges_of(const std::vector<bool>& flags) {
  std::vector<Range> ranges;
  for (std::size_t index = 0; index < flags.size(); ++index) {
    if (!flags[index]) continue;
    if (ranges.empty() || ranges.back().end != index) ranges.push_back({index, index});
    ++ranges.back().end;
  }
  return ranges;
}

std::string name_ranges(std::string_view noun, const std::vector<Range>& ranges) {
  std::vector<std::string> parts;
  parts.reserve(ranges.size());
  for (const Range& range : ranges) {
    parts.push_back(range.size() == 1 ? std::to_string(range.first)
                                      : fmt::format("{} to {}", range.first, range.end - 1));
  }
  return fmt::format("{}{} {}", noun, ranges.size() == 1 && ranges[0].size() == 1 ? "" : "s", listed(parts));
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) text.append(&part == parts.data() ? "" : separator).append(part);
  return text;
}

std::string listed(std::vector<std::string> parts) {
  if (parts.size() < 2) return joined(parts, "");
  const std::string last = std::move(parts.back());
  parts.pop_back();
  return joined(parts, ", ") + " and " + last;
}

std::string percent(double share) {
  if (share > 0 && share < 0.001) return "under 0.1%";
  if (share < 1 && share > 0.999) return "over 99.9%";
  if (share > 10) return "over 1,000%";
  return fmt::format("{:.1f}%", 100 * share);
}

std::string capitalized(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

void add_once(std::vector<std::string>& list, std::string_view item) {
  if (std::ranges::find(list, item) == list.end()) list.emplace_back(item);
}

}  // namespace mxv::diagnose
