#include "diagnose/damage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "diagnose/wording.hpp"

namespace mxv::diagnose {
namespace {

constexpr std::size_t kCellKinds = 5;
constexpr std::size_t kMostRanges = 4;
constexpr std::size_t kLongestPeriod = 256;
/// A line with this many wrong elements expected of it is not clean by chance.
constexpr double kClearDamage = 8;

constexpr const char* kAllOver = "spread over the whole matrix";

using CellCounts = std::array<std::size_t, kCellKinds>;

CellCounts count_cells(const ErrorMap& map, Range rows, Range cols) {
  CellCounts counts{};
  for (std::size_t row = rows.first; row < std::min(rows.end, map.rows()); ++row) {
    for (std::size_t col = cols.first; col < std::min(cols.end, map.cols()); ++col) {
      ++counts[static_cast<std::size_t>(map(row, col))];
    }
  }
  return counts;
}

/// The shortest period in which `hit` repeats at least twice.
std::optional<std::size_t> period_of(const std::vector<bool>& hit) {
  for (std::size_t period = 2; period <= std::min(hit.size() / 2, kLongestPeriod); ++period) {
    if (std::equal(hit.begin() + period, hit.end(), hit.begin())) return period;
  }
  return std::nullopt;
}

/// "the last tile of 32", if the lines from `first` on are just that.
std::string last_tile(std::size_t first, std::size_t length) {
  const std::size_t tile = std::max<std::size_t>(std::bit_ceil(length - first), 16);
  if (first % tile != 0) return "";
  return fmt::format(" (the last{} tile of {})", length - first < tile ? ", partial" : "", tile);
}

/// Empty if every line is hit. `noun` is "row" or "column".
std::string describe_lines(const std::vector<bool>& hit, std::string_view noun) {
  const std::vector<Range> ranges = ranges_of(hit);
  const Range front = ranges.front();
  if (front.size() == hit.size()) return "";
  if (ranges.size() == 1 && front.end == hit.size() && front.size() > 1) {
    return fmt::format("from {} {} on{}", noun, front.first, last_tile(front.first, hit.size()));
  }
  if (const auto period = period_of(hit)) {
    if (*period == 2) return fmt::format("in every second {0}, from {0} {1}", noun, front.first);
    const std::vector<Range> pattern = ranges_of({hit.begin(), hit.begin() + *period});
    if (pattern.size() <= kMostRanges) return fmt::format("in {} of every {}", name_ranges(noun, pattern), *period);
  }
  if (ranges.size() <= kMostRanges) return "in " + name_ranges(noun, ranges);
  return fmt::format("in {} of the {} {}s, between {} and {}", std::ranges::count(hit, true), hit.size(), noun,
                     front.first, ranges.back().end - 1);
}

std::string describe_place(const ErrorMap& map, std::size_t wrong) {
  std::vector<bool> rows(map.rows());
  std::vector<bool> cols(map.cols());
  for (std::size_t row = 0; row < map.rows(); ++row) {
    for (std::size_t col = 0; col < map.cols(); ++col) {
      if (map(row, col) != Cell::right) rows[row] = cols[col] = true;
    }
  }
  if (wrong == 1) return fmt::format("at row {}, column {}", ranges_of(rows)[0].first, ranges_of(cols)[0].first);

  // Scattered errors miss some short lines by chance, and those gaps say nothing.
  const auto telling = [&](const std::vector<bool>& hit, std::string_view noun) {
    const double per_line = static_cast<double>(wrong) / static_cast<double>(std::ranges::count(hit, true));
    const std::vector<Range> ranges = ranges_of(hit);
    const bool narrow = 2 * (ranges.back().end - ranges.front().first) <= hit.size();
    const bool regular = period_of(hit) && ranges.size() > kMostRanges;
    const bool solid = ranges.size() == 1 && per_line * static_cast<double>(hit.size() - ranges[0].size()) >= 4;
    return per_line >= kClearDamage || narrow || regular || solid ? describe_lines(hit, noun) : "";
  };
  const std::string in_rows = telling(rows, "row");
  const std::string in_cols = telling(cols, "column");
  if (in_rows.empty() && in_cols.empty()) return kAllOver;
  return in_rows.empty() || in_cols.empty() ? in_rows + in_cols : fmt::format("{} and {}", in_rows, in_cols);
}

struct Look {
  char glyph;
  Style style;
  const char* meaning;
};

constexpr std::array<Look, 7> kLooks{{{'.', Style::dim, "right"},
                                      {'#', Style::red, "wrong"},
                                      {'0', Style::blue, "zero"},
                                      {'N', Style::magenta, "NaN or Inf"},
                                      {'?', Style::cyan, "unwritten"},
                                      {'+', Style::yellow, "under half wrong"},
                                      {'-', Style::yellow, "under a tenth wrong"}}};

/// An index into kLooks, whose first entries follow `Cell`.
std::size_t look_of(const CellCounts& counts) {
  std::size_t wrong = 0;
  for (std::size_t kind = 1; kind < kCellKinds; ++kind) wrong += counts[kind];
  const std::size_t all = wrong + counts[0];
  if (wrong == 0) return 0;
  if (10 * wrong < all) return kCellKinds + 1;
  if (2 * wrong < all) return kCellKinds;
  return std::max_element(counts.begin() + 1, counts.end()) - counts.begin();
}

/// A power of two, so that the edges of tiles fall between characters.
std::size_t lines_per_character(std::size_t lines, std::size_t characters) {
  return std::bit_ceil((lines + characters - 1) / characters);
}

template <class Value>
ErrorMap map_errors(const reference::Product<Value>& expected, reference::MatrixView<Value> actual) {
  ErrorMap map(actual.rows(), actual.cols());
  for (std::size_t row = 0; row < map.rows(); ++row) {
    for (std::size_t col = 0; col < map.cols(); ++col) {
      if (!expected.allowed(row, col).accepts(actual(row, col))) map(row, col) = wrong_cell(actual(row, col));
    }
  }
  return map;
}

}  // namespace

Cell wrong_cell(reference::Bf16 actual) { return wrong_cell(to_float(actual)); }

Cell wrong_cell(float actual) {
  if (!std::isfinite(actual)) return Cell::nonfinite;
  return actual == 0 ? Cell::zero : Cell::wrong;
}

ErrorMap error_map(const reference::ExactProduct& expected, reference::MatrixView<reference::Bf16> actual) {
  return map_errors(expected, actual);
}

ErrorMap error_map(const reference::Product<float>& expected, reference::MatrixView<float> actual) {
  return map_errors(expected, actual);
}

std::size_t count_wrong(const ErrorMap& map) { return map.size() - std::ranges::count(map.flat(), Cell::right); }

std::string describe_damage(const ErrorMap& map) {
  const std::size_t wrong = count_wrong(map);
  if (wrong == 0) return "";
  std::string text = describe_place(map, wrong);
  const CellCounts counts = count_cells(map, {0, map.rows()}, {0, map.cols()});
  for (std::size_t kind = static_cast<std::size_t>(Cell::zero); kind < kCellKinds; ++kind) {
    if (counts[kind] == wrong) {
      text += fmt::format("; {} {}", wrong == 1 ? "it is" : "all of them are", kLooks[kind].meaning);
    } else if (counts[kind] > (kind == static_cast<std::size_t>(Cell::zero) ? wrong / 10 : 0)) {
      text += fmt::format("; {} of them {}", with_commas(counts[kind]), kLooks[kind].meaning);
    }
  }
  return text;
}

std::string draw_damage(const ErrorMap& map, const Palette& palette) {
  if (map.size() == 0) return "";
  const bool featureless = 2 * count_wrong(map) > map.size() && describe_damage(map) == kAllOver;
  const std::size_t height = lines_per_character(map.rows(), featureless ? 4 : 16);
  const std::size_t width = lines_per_character(map.cols(), 64);
  std::string ruler;
  for (std::size_t col = 0; col < map.cols(); col += 16 * width) ruler += fmt::format("{:<16}", col);
  ruler.erase(ruler.find_last_not_of(' ') + 1);
  std::string text = fmt::format("{:8}{}\n", "", palette.paint(Style::dim, ruler));

  std::array<bool, kLooks.size()> used{};
  const auto paint = [&](const Look& look) { return palette.paint(look.style, {&look.glyph, 1}); };
  for (std::size_t row = 0; row < map.rows(); row += height) {
    text += palette.paint(Style::dim, fmt::format("{:>7} ", row));
    for (std::size_t col = 0; col < map.cols(); col += width) {
      const std::size_t look = look_of(count_cells(map, {row, row + height}, {col, col + width}));
      used[look] = true;
      text += paint(kLooks[look]);
    }
    text += '\n';
  }
  text += fmt::format("{:8}", "");
  for (std::size_t look = 0; look < kLooks.size(); ++look) {
    if (used[look]) text += fmt::format("{} {}   ", paint(kLooks[look]), kLooks[look].meaning);
  }
  return text + fmt::format("(a character is {} by {})\n", counted(height, "row"), counted(width, "column"));
}

}  // namespace mxv::diagnose
