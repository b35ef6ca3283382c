#include "check/shape_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <set>

#include "check/text_file.hpp"
#include "support/error.hpp"

namespace mxv::check {
namespace {

constexpr std::string_view separators = ",;\t|";

struct Record {
  std::size_t line = 0;
  std::vector<std::string> cells;
};

struct Header {
  char separator = ',';
  std::array<std::size_t, 3> columns{0, 1, 2};
  /// The index of the first line after it.
  std::size_t end = 0;
};

/// Without the spaces that do not break, which spreadsheets put between thousands and round cells.
std::string with_plain_spaces(std::string text) {
  for (const std::string_view space :
       {"\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89", "\xE2\x80\x8B", "\xEF\xBB\xBF", "\xA0"}) {
    for (std::size_t at = 0; (at = text.find(space, at)) != std::string::npos;) text.replace(at, space.size(), " ");
  }
  return text;
}

/// Reads the record at `next`, and moves past it. A quoted cell may hold separators and span lines.
Record read_record(const std::vector<std::string>& lines, std::size_t& next, char separator) {
  Record record{next + 1, {""}};
  bool in_quotes = false;
  do {
    const std::string& line = lines[next++];
    for (std::size_t i = 0; i < line.size(); ++i) {
      std::string& cell = record.cells.back();
      if (line[i] == '"' && in_quotes && line[i + 1] == '"') {
        cell += line[i++];
      } else if (line[i] == '"' && (in_quotes || cell.find_first_not_of(" =") == std::string::npos)) {
        if (!in_quotes) cell.clear();
        in_quotes = !in_quotes;
      } else if (line[i] == separator && !in_quotes) {
        record.cells.emplace_back();
      } else {
        cell += line[i];
      }
    }
  } while (in_quotes && next < lines.size());
  if (in_quotes) throw InputError(fmt::format("line {}: a quote is never closed", record.line));
  for (std::string& cell : record.cells) cell = trimmed(with_plain_spaces(cell));
  return record;
}

/// The columns named M, N and K, if this record has them.
std::optional<std::array<std::size_t, 3>> named_columns(const Record& record) {
  std::array<std::size_t, 3> columns{};
  for (std::size_t axis = 0; axis < columns.size(); ++axis) {
    const auto is_name = [&](const std::string& cell) {
      return cell.size() == 1 && std::toupper(static_cast<unsigned char>(cell[0])) == "MNK"[axis];
    };
    const auto found = std::ranges::find_if(record.cells, is_name);
    if (found == record.cells.end()) return std::nullopt;
    if (std::ranges::count_if(record.cells, is_name) > 1) {
      throw InputError(fmt::format("line {}: two columns are named {}", record.line, "MNK"[axis]));
    }
    columns[axis] = found - record.cells.begin();
  }
  return columns;
}

Header find_header(const std::vector<std::string>& lines) {
  for (std::size_t line = 0; line < lines.size(); ++line) {
    for (const char separator : separators) {
      std::vector<std::string> alone{lines[line]};
      std::erase(alone[0], '"');
      std::size_t start = 0;
      if (!named_columns({line + 1, read_record(alone, start, separator).cells})) continue;
      std::size_t end = line;
      if (const auto columns = named_columns(read_record(lines, end, separator))) return {separator, *columns, end};
    }
  }
  throw InputError("no row names the columns M, N and K");
}

std::optional<std::size_t> whole_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool is_whole = error == std::errc() && end == text.data() + text.size() && value == std::floor(value);
  return is_whole && value >= 0 && value < 1e15 ? std::optional(static_cast<std::size_t>(value)) : std::nullopt;
}

/// `text` as a number with `point` before its decimals and any other mark between its thousands.
std::optional<std::size_t> read_with_point(std::string text, char point) {
  const std::size_t whole_end = std::min(text.find(point), text.size());
  const bool has_exponent = text.find_first_of("eE") != std::string::npos;
  std::string digits;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_mark = text[i] != point && std::string_view(",.' _").find(text[i]) != std::string_view::npos;
    if (is_mark && (has_exponent || i == 0 || i > whole_end || (whole_end - i) % 4 != 0)) return std::nullopt;
    if (!is_mark) digits += text[i] == point ? '.' : text[i];
  }
  return whole_number(digits);
}

std::size_t read_size(std::string cell, char axis, std::size_t line) {
  // A spreadsheet marks a number that is kept as text with an apostrophe.
  if (cell.starts_with('\'') || cell.starts_with('+')) cell.erase(0, 1);
  const auto english = read_with_point(cell, '.');
  const auto continental = read_with_point(cell, ',');
  if (english && continental && english != continental) {
    throw InputError(fmt::format("line {}: {} is '{}', which could be {} or {}. Save the sizes as plain digits", line,
                                 axis, cell, *english, *continental));
  }
  if (english || continental) return english ? *english : *continental;
  throw InputError(fmt::format("line {}: {} is '{}', which is not a whole number", line, axis, cell));
}

/// Whether it is a spreadsheet's row of totals, whose numbers may look like a shape.
bool is_summary(const Record& record) {
  constexpr std::string_view labels[] = {"total", "totals", "subtotal", "grand total", "sum", "average", "mean"};
  const auto first = std::ranges::find_if_not(record.cells, &std::string::empty);
  if (first == record.cells.end()) return false;
  std::string label = *first;
  if (label.ends_with(':')) label.pop_back();
  std::ranges::transform(label, label.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return std::ranges::count(labels, label) > 0;
}

std::optional<Shape> read_shape(Record record, const Header& header) {
  if (record.cells[0].starts_with('#') || named_columns(record) == header.columns) return std::nullopt;
  record.cells.resize(std::max(record.cells.size(), std::ranges::max(header.columns) + 1));
  const auto cell = [&](std::size_t axis) { return record.cells[header.columns[axis]]; };
  // A blank row, a row of units, or a remark that spills into one of the columns.
  const auto has_digit = [&](std::size_t axis) { return cell(axis).find_first_of("0123456789") != std::string::npos; };
  if (!has_digit(1) && !has_digit(2) && cell(0).find_first_of("0123456789") != 0) return std::nullopt;
  return Shape{read_size(cell(0), 'M', record.line), read_size(cell(1), 'N', record.line),
               read_size(cell(2), 'K', record.line)};
}

ShapeTable read_table(const std::vector<std::string>& lines) {
  const Header header = find_header(lines);
  ShapeTable table;
  std::set<Shape> seen;
  for (std::size_t next = header.end; next < lines.size();) {
    const Record record = read_record(lines, next, header.separator);
    if (is_summary(record)) {
      table.left_out.push_back(fmt::format("line {}: it is taken for a row of totals", record.line));
      continue;
    }
    const std::optional<Shape> shape = read_shape(record, header);
    if (!shape || !seen.insert(*shape).second) continue;
    try {
      require_legal(*shape);
      table.shapes.push_back(*shape);
    } catch (const InputError& error) {
      table.left_out.push_back(fmt::format("line {}: {}", record.line, error.what()));
    }
  }
  if (table.shapes.empty()) throw InputError(table.left_out.empty() ? "it holds no shape" : table.left_out.front());
  return table;
}

}  // namespace

ShapeTable read_shape_table(const std::filesystem::path& file) {
  const std::vector<std::string> lines = read_lines(file);
  try {
    return read_table(lines);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
}

}  // namespace mxv::check
