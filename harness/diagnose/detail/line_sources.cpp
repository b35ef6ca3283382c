#include "diagnose/detail/line_sources.hpp"

#include <fmt/core.h>

#include "diagnose/wording.hpp"
#include "support/terminal.hpp"

namespace mxv::diagnose {
namespace {

constexpr std::size_t kMostLineComparisons = 50'000'000;
constexpr std::size_t kMostRunsNamed = 4;

}  // namespace

std::optional<std::vector<std::size_t>> find_line_sources(std::size_t lines,
                                                          const std::function<bool(std::size_t, std::size_t)>& holds) {
  std::vector<std::size_t> sources;
  std::size_t comparisons = 0;
  for (std::size_t line = 0; line < lines; ++line) {
    // A line is most likely in its own place, and otherwise follows the source of the line before it.
    std::size_t source = line;
    const std::size_t next = line == 0 ? 0 : sources.back() + 1;
    for (std::size_t tried = 0; !holds(line, source); source = (next + tried++) % lines) {
      if (tried == lines || ++comparisons > kMostLineComparisons) return std::nullopt;
    }
    sources.push_back(source);
  }
  return sources;
}

std::string describe_line_sources(const std::vector<std::size_t>& sources, std::string_view noun) {
  std::vector<std::string> clauses;
  std::size_t unnamed = 0;
  for (std::size_t first = 0, end = 0; first < sources.size(); first = end) {
    for (end = first + 1; end < sources.size() && sources[end] == sources[end - 1] + 1;) ++end;
    if (sources[first] == first) continue;
    if (clauses.size() == kMostRunsNamed) {
      unnamed += end - first;
      continue;
    }
    clauses.push_back(fmt::format("{} {} {}", name_ranges(noun, {{first, end}}), end - first == 1 ? "holds" : "hold",
                                  name_ranges(noun, {{sources[first], sources[end - 1] + 1}})));
  }
  if (unnamed > 0) clauses.push_back(fmt::format("so on for {} more", with_commas(unnamed)));
  return listed(clauses);
}

}  // namespace mxv::diagnose
