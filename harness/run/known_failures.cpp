#include "run/known_failures.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/shell.hpp"
#include "support/text_file.hpp"

namespace mxv::run {
namespace {

namespace fs = std::filesystem;

bool matches(const std::string& pattern, std::string_view text) {
  return pattern == text || fnmatch(pattern.c_str(), std::string(text).c_str(), 0) == 0;
}

}  // namespace

std::vector<KnownFailure> read_known_failures(const fs::path& file) {
  std::vector<KnownFailure> lines;
  std::size_t number = 0;
  for (const std::string& line : read_lines(file)) {
    const std::string place = fmt::format("{}, line {}", file.string(), ++number);
    const std::string text = trimmed(line.substr(0, (' ' + line).find(" #")));
    const std::vector<std::string> words = split_words(text);
    if (words.empty() || words.size() == 3) continue;
    if (words.size() != 2) throw InputError(fmt::format("{}: expected TARGET KIND, but found: {}", place, text));
    if (std::ranges::none_of(all_finding_kinds(), [&](FindingKind kind) {
          return kind != FindingKind::unsupported && matches(words[1], name_of(kind));
        })) {
      throw InputError(fmt::format("{}: '{}' is no kind of error", place, words[1]));
    }
    lines.push_back({words[0], words[1], fmt::format("{} ({})", text, place)});
  }
  return lines;
}

bool names_program(const KnownFailure& line, const std::vector<std::string>& command) {
  const bool is_script = command.size() > 1 && command[0].starts_with("python") && command[1].ends_with(".py");
  const fs::path program = fs::path(command[is_script ? 1 : 0]).lexically_normal();
  const std::string pattern = fs::path(line.target).lexically_normal();
  return matches(pattern, program.string()) || matches(pattern, program.filename().string());
}

void excuse(const std::vector<KnownFailure>& lines, Report& report) {
  for (const KnownFailure& line : lines) {
    const bool is_for_program = names_program(line, report.command);
    bool has_matched = false;
    for (Occurrence& each : report.findings) {
      const bool is_named = is_for_program || (!each.test.empty() && matches(line.target, each.test));
      const bool is_error = each.is_known || each.finding.is_error();
      if (!is_named || !is_error || !matches(line.kind, name_of(each.finding.kind))) continue;
      each.finding.severity = Severity::warning;
      each.is_known = has_matched = true;
    }
    // A pattern may be meant for tests that this run left out, so only an exact name can be out of date.
    const bool has_run = std::ranges::any_of(
        report.tests, [&](const Test& test) { return test.name == line.target && test.outcome == Outcome::passed; });
    const bool is_whole_program = is_for_program && report.tests.empty() && report.unchecked_reasons.empty();
    if (!has_matched && (has_run || is_whole_program)) report.fixed.push_back(line.text);
  }
}

}  // namespace mxv::run
