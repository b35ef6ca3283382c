#include "report/known_failures.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "support/error.hpp"
#include "support/shell.hpp"
#include "support/text_file.hpp"

namespace mxv::report {
namespace {

bool matches(const std::string& pattern, const std::string& text) {
  return pattern == text || fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

/// Every shape on which a fault was seen, or one absent shape for a fault outside any call.
std::vector<std::optional<Sizes>> places_of(const Failure& failure) {
  if (failure.seen_on.empty()) return {std::nullopt};
  return {failure.seen_on.begin(), failure.seen_on.end()};
}

}  // namespace

bool KnownFailure::names(const std::string& name) const {
  // `find` and shells differ on a leading "./".
  const std::filesystem::path path = std::filesystem::path(name).lexically_normal();
  const std::string pattern = std::filesystem::path(target).lexically_normal();
  return matches(target, name) || matches(pattern, path) || matches(pattern, path.filename());
}

bool KnownFailure::covers(FindingKind found) const { return matches(kind, std::string(name_of(found))); }

std::vector<KnownFailure> read_known_failures(const std::filesystem::path& file) {
  std::vector<KnownFailure> lines;
  std::size_t number = 0;
  for (const std::string& line : read_lines(file)) {
    const std::string place = fmt::format("{}, line {}", file.string(), ++number);
    const std::string text = trimmed(line.substr(0, (' ' + line).find(" #")));
    const std::vector<std::string> words = split_words(text);
    if (words.empty()) continue;
    if (words.size() < 2 || words.size() > 3)
      throw InputError(fmt::format("{}: expected TARGET KIND [MxNxK], but found: {}", place, text));
    if (std::ranges::none_of(all_finding_kinds(), [&](FindingKind kind) {
          return kind != FindingKind::unsupported && matches(words[1], std::string(name_of(kind)));
        })) {
      throw InputError(fmt::format("{}: '{}' is no kind of error", place, words[1]));
    }
    lines.push_back({fmt::format("{} ({})", text, place), words[0], words[1], words.size() == 3 ? words[2] : "*"});
  }
  return lines;
}

void excuse(const std::vector<KnownFailure>& lines, TargetReport& report) {
  std::set<const KnownFailure*> matched;
  for (Failure& failure : report.failures) {
    if (!failure.finding.is_error()) continue;
    failure.is_known = true;
    for (const std::optional<Sizes>& where : places_of(failure)) {
      bool is_listed = false;
      for (const KnownFailure& line : lines) {
        const bool has_shape = where ? matches(line.shape, to_string(*where)) : line.shape == "*";
        if (!line.names(report.name) || !line.covers(failure.finding.kind) || !has_shape) continue;
        matched.insert(&line);
        is_listed = true;
      }
      failure.is_known &= is_listed;
    }
    if (failure.is_known) failure.finding.severity = Severity::warning;
  }
  for (const KnownFailure& line : lines) {
    const bool was_tried = std::ranges::any_of(report.shapes, [&](const ShapeResult& result) {
      return result.cases > 0 && matches(line.shape, to_string(result.shape));
    });
    if (line.names(report.name) && was_tried && report.ran_whole_suite && report.unchecked_reasons.empty() &&
        !matched.contains(&line))
      report.fixed.push_back(line.text);
  }
  report.settle();
}

}  // namespace mxv::report
