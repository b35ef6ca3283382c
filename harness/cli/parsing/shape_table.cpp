#include "cli/parsing/shape_table.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <functional>
#include <optional>
#include <set>

#include "support/error.hpp"
#include "support/text_file.hpp"

namespace mxv::cli {
namespace {

constexpr std::string_view kSeparators = ",;\t|";

struct Record {
  std::size_t line = 0;
  std::vector<std::string> cells;
};

struct Header {
  char separator = ',';
  std::array<std::size_t, 3> columns{0, 1, 2};
  std::vector<std::string> names;
  /// The index of the first line after it.
  std::size_t end = 0;
};

/// Without the spaces around it, among them those that do not break, which cells pasted from a web page keep.
std::string bare(std::string cell) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  for (std::size_t at = 0; (at = cell.find(kNoBreakSpace, at)) != std::string::npos;)
    cell.replace(at, kNoBreakSpace.size(), " ");
  return trimmed(cell);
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
  for (std::string& cell : record.cells) cell = bare(cell);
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
    for (const char separator : kSeparators) {
      std::vector<std::string> alone{lines[line]};
      std::erase(alone[0], '"');
      std::size_t start = 0;
      if (!named_columns({line + 1, read_record(alone, start, separator).cells})) continue;
      std::size_t end = line;
      const Record names = read_record(lines, end, separator);
      if (const auto columns = named_columns(names)) return {separator, *columns, names.cells, end};
    }
  }
  throw InputError("no row names the columns M, N and K");
}

bool has_digit(std::string_view cell) { return cell.find_first_of("0123456789") != std::string_view::npos; }

/// A column of floats may add zero decimals after a point or a comma. Exactly three could as well be thousands.
std::size_t read_size(const std::string& cell, char axis, std::size_t line) {
  std::string text = cell;
  std::ranges::replace(text, ',', '.');
  double size = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  const bool is_whole = error == std::errc() && *end == '\0' && size == std::floor(size) && size >= 0 && size < 1e15;
  const bool may_be_thousands = text.size() > 4 && text[text.size() - 4] == '.';
  if (is_whole && !may_be_thousands) return static_cast<std::size_t>(size);
  throw InputError(fmt::format("line {}: {} is '{}'. Write each size as a whole number in plain digits, such as 7168",
                               line, axis, cell));
}

/// One separator too many moves every later cell into the next column, where it may still read as a size.
void require_under_header(const Record& record, const Header& header) {
  const std::vector<std::string>& names = header.names;
  const std::size_t named = names.rend() - std::find_if(names.rbegin(), names.rend(), std::not_fn(&std::string::empty));
  for (std::size_t column = named; column < record.cells.size(); ++column) {
    const std::string& cell = record.cells[column];
    // A spreadsheet gives the header an empty cell above a remark in the margin.
    const bool is_remark = column < names.size() && !has_digit(cell.substr(0, 1));
    if (cell.empty() || is_remark) continue;
    throw InputError(
        fmt::format("line {}: it has more cells than the header, which names no column for '{}'. Remove "
                    "the extra cell or thousands mark, or name the column",
                    record.line, cell));
  }
}

/// Sums of legal sizes are legal too, so nothing else would stop such a row.
void refuse_totals(const Record& record) {
  for (const char* label : {"total", "totals", "grand total", "sum"}) {
    if (strcasecmp(record.cells[0].c_str(), label) != 0) continue;
    throw InputError(
        fmt::format("line {}: '{}' marks a row of totals. Remove or rename it", record.line, record.cells[0]));
  }
}

/// A spreadsheet's errors, such as #N/A and #REF!, start with the same sign.
bool is_comment(const std::string& first_cell) {
  return first_cell.starts_with('#') && first_cell != "#N/A" && !first_cell.ends_with('!') &&
         !first_cell.ends_with('?');
}

using fixtures::Shape;

void require_legal(Shape shape) {
  if (shape.m == 0 || shape.n == 0 || shape.k == 0 || shape.n % 16 != 0 || shape.k % 64 != 0)
    throw InputError(to_string(shape) +
                     " is not a legal shape: M must be at least 1, N a multiple of 16 and K a multiple of 64");
  fixtures::parse_shape(to_string(shape));
}

std::optional<Shape> read_shape(Record record, const Header& header) {
  if (is_comment(record.cells[0]) || named_columns(record) == header.columns) return std::nullopt;
  require_under_header(record, header);
  record.cells.resize(header.names.size());
  const auto cell = [&](std::size_t axis) { return record.cells[header.columns[axis]]; };
  // A blank row, a row of units, or a remark that spills into one of the columns.
  if (!has_digit(cell(0).substr(0, 1)) && !has_digit(cell(1)) && !has_digit(cell(2))) return std::nullopt;
  refuse_totals(record);
  return Shape{read_size(cell(0), 'M', record.line), read_size(cell(1), 'N', record.line),
               read_size(cell(2), 'K', record.line)};
}

ShapeTable read_table(const std::vector<std::string>& lines) {
  const Header header = find_header(lines);
  ShapeTable table;
  std::set<Shape> seen;
  for (std::size_t next = header.end; next < lines.size();) {
    const Record record = read_record(lines, next, header.separator);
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

}  // namespace mxv::cli
