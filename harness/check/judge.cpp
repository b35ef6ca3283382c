#include "check/judge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "findings/byte_state.h"
#include "support/terminal.hpp"

namespace mxv::check {
namespace {

using diagnose::Cell;
using diagnose::ErrorMap;
using operations::Element;
using operations::Marking;

constexpr std::size_t kMostListed = 4;

ErrorMap only(const ErrorMap& map, bool unwritten) {
  ErrorMap part = map;
  std::ranges::replace_if(part.flat(), [&](Cell cell) { return (cell == Cell::unwritten) != unwritten; }, Cell::right);
  return part;
}

/// A coarse name for the look of the damage, so that two faults in one kernel are not taken for one.
std::string look_of(const ErrorMap& map) {
  if (std::ranges::find(map.flat(), Cell::nonfinite) != map.flat().end()) return "nonfinite";
  std::size_t top = map.rows(), bottom = 0, left = map.cols(), right = 0, count = 0;
  for (std::size_t row = 0; row < map.rows(); ++row) {
    for (std::size_t col = 0; col < map.cols(); ++col) {
      if (map(row, col) == Cell::right) continue;
      top = std::min(top, row);
      bottom = row + 1;
      left = std::min(left, col);
      right = std::max(right, col + 1);
      ++count;
    }
  }
  constexpr std::size_t kTile = 16;
  if (count < kTile / 2 || 2 * count < (bottom - top) * (right - left)) return "";
  return std::string(bottom - top < map.rows() ? "some rows " : "") +
         (right - left + kTile <= map.cols() ? "some columns" : "");
}

std::string first_wrong(const ErrorMap& map, const Marking& elements) {
  std::string text;
  std::size_t listed = 0;
  for (std::size_t i = 0; i < map.size() && listed < kMostListed; ++i) {
    if (map.data()[i] == Cell::right) continue;
    text += "\n  " + elements.describe(i / map.cols(), i % map.cols());
    ++listed;
  }
  return text;
}

/// Fills in the error map and the findings, for a result in which something is amiss.
void examine(const Marking& elements, bool was_watched, bool sampled, Comparison& comparison) {
  ErrorMap map(elements.rows, elements.cols, Cell::right);
  std::size_t unspecified = 0;
  std::size_t unwritten = 0;
  for (std::size_t row = 0; row < map.rows(); ++row) {
    for (std::size_t col = 0; col < map.cols(); ++col) {
      const Element element = elements.at(row, col);
      const bool is_unwritten = was_watched ? (element.state & MXV_BYTE_UNWRITTEN) != 0 : element.holds_poison;
      unwritten += is_unwritten;
      if (sampled && (is_unwritten || (element.state & MXV_BYTE_UNDEFINED) != 0)) {
        --comparison.judged;
      } else if (is_unwritten) {
        map(row, col) = Cell::unwritten;
      } else if (element.cell != Cell::right && element.state == MXV_BYTE_UNSPECIFIED) {
        ++unspecified;
      } else {
        map(row, col) = element.cell;
      }
    }
  }
  comparison.judged_exactly = std::min(comparison.judged_exactly, comparison.judged);
  comparison.wrote_anything = unwritten < map.size();

  const auto share = [&](std::size_t count) {
    return fmt::format("{} of {} {}", with_commas(count), with_commas(map.size()), elements.noun);
  };
  if (const ErrorMap part = only(map, true); const std::size_t count = diagnose::count_wrong(part)) {
    comparison.findings.push_back(
        {FindingKind::unwritten_output, Severity::error,
         fmt::format("{} were never written, {}", share(count), diagnose::describe_damage(part))});
  }
  if (const ErrorMap part = only(map, false); const std::size_t count = diagnose::count_wrong(part)) {
    comparison.findings.push_back(
        {FindingKind::mismatch, Severity::error,
         fmt::format("{} are wrong, {}{}", share(count), diagnose::describe_damage(part), first_wrong(part, elements)),
         look_of(part)});
  }
  comparison.has_nonfinite = std::ranges::count(map.flat(), Cell::nonfinite) != 0;
  if (!comparison.findings.empty()) comparison.errors = std::move(map);
  if (unspecified > 0) {
    comparison.findings.push_back(
        {FindingKind::unspecified, Severity::warning,
         share(unspecified) + " differ from the model, but rest on hardware behaviour that no source settles",
         "difference"});
  }
}

}  // namespace

Comparison compare(const Call& call, const Expectation& expected, const CallResult& result, bool sampled) {
  Marking marking = expected.answer.mark(result.outputs);
  using enum protocol::Closeness;
  if (result.closeness != as_to_the_model)
    marking.is_close = result.closeness == unknown ? std::nullopt : std::optional(result.closeness == close);
  Comparison comparison{.judged = marking.judged,
                        .judged_exactly = marking.judged_exactly,
                        .is_close = marking.is_close,
                        .readings = marking.readings};
  if (!marking.plainly_right) examine(marking, result.was_watched, sampled, comparison);
  const std::string& tolerance = call.entry->terms.tolerance_name;
  for (Finding& finding : comparison.findings) {
    if (finding.kind != FindingKind::mismatch || sampled || tolerance.empty() || !marking.is_close) continue;
    finding.message += fmt::format("\n{} (rtol = atol = {}) would have {} this output.", tolerance,
                                   call.entry->terms.tolerance, *marking.is_close ? "accepted" : "rejected");
  }
  return comparison;
}

}  // namespace mxv::check
