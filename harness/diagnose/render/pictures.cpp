#include "diagnose/pictures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "diagnose/wording.hpp"
#include "support/error.hpp"

namespace mxv::diagnose {
namespace {

constexpr std::size_t kWave = 64;
constexpr std::size_t kMostRows = 34;
constexpr std::size_t kMostCols = 16;
constexpr std::size_t kBytesPerLine = 16;
constexpr std::size_t kMemoryLines = 8;

Style cycling_style(std::size_t index) {
  constexpr std::array kCycle{Style::cyan, Style::yellow, Style::magenta, Style::green, Style::blue, Style::red};
  return kCycle[index % kCycle.size()];
}

struct TableCell {
  std::string text;
  Style style = Style::dim;
};

using Table = std::vector<std::vector<TableCell>>;

/// Right-aligned columns. The first row and the first column are labels.
std::string draw_table(const Table& table, const Palette& palette) {
  std::vector<std::size_t> widths;
  for (const auto& row : table) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t col = 0; col < row.size(); ++col) widths[col] = std::max(widths[col], row[col].text.size());
  }
  std::string text;
  for (const auto& row : table) {
    for (std::size_t col = 0; col < row.size(); ++col) {
      text += std::string(widths[col] - row[col].text.size() + 2, ' ') + palette.paint(row[col].style, row[col].text);
    }
    text += '\n';
  }
  return text;
}

std::size_t tile_length(const reference::Axis& axis) {
  std::size_t length = 1;
  for (const std::size_t factor : axis.factors) length *= factor == reference::kRest ? 1 : factor;
  return length;
}

/// The columns that stay side by side in memory.
std::size_t run_length(const reference::LayoutMap& map) {
  std::size_t run = 1;
  while (run < std::min(map.padded().cols, kBytesPerLine) && map.offset_of({0, run}) == run) ++run;
  return run < kBytesPerLine || map.padded().cols % kBytesPerLine != 0 ? 1 : kBytesPerLine;
}

Table offsets_table(const reference::LayoutMap& map, std::size_t run) {
  const std::size_t cols = std::min(map.padded().cols, kMostCols * run);
  Table table{{{"row"}}};
  for (std::size_t col = 0; col < cols; col += run) {
    table[0].push_back({run == 1 ? fmt::format("c{}", col) : fmt::format("c{}-{}", col, col + run - 1)});
  }
  for (std::size_t row = 0; row < std::min(map.logical().rows, kMostRows); ++row) {
    table.push_back({{std::to_string(row)}});
    for (std::size_t col = 0; col < cols; col += run) {
      const std::size_t offset = map.offset_of({row, col});
      if (map.is_padding({row, col})) {
        table.back().push_back({fmt::format("({})", offset)});
      } else {
        table.back().push_back({std::to_string(offset), cycling_style(offset / (kWave * run))});
      }
    }
  }
  return table;
}

Table memory_table(const reference::LayoutMap& map, std::size_t run) {
  Table table;
  for (std::size_t offset = 0; offset < std::min(map.size(), kMemoryLines * kBytesPerLine * run); offset += run) {
    if (offset % (kBytesPerLine * run) == 0) table.push_back({{fmt::format("{}:", offset)}});
    const reference::Position from = map.position_at(offset);
    table.back().push_back(map.is_padding(from)
                               ? TableCell{"pad"}
                               : TableCell{fmt::format("{},{}", from.row, from.col), cycling_style(from.col / run)});
  }
  return table;
}

struct Mfma {
  const char* name;
  std::size_t side;  ///< M and N.
  std::size_t k;
  bool scaled;

  std::string shape() const { return fmt::format("{0}x{0}x{1}", side, k); }
};

constexpr std::array<Mfma, 4> kMfmas{{{"v_mfma_scale_f32_16x16x128_f8f6f4", 16, 128, true},
                                      {"v_mfma_scale_f32_32x32x64_f8f6f4", 32, 64, true},
                                      {"v_mfma_f32_16x16x32_bf16", 16, 32, false},
                                      {"v_mfma_f32_32x32x16_bf16", 32, 16, false}}};

const Mfma* find_mfma(std::string_view name) {
  for (const Mfma& mfma : kMfmas) {
    const std::string shape = mfma.shape();
    const bool mentions =
        name.find("mfma") != name.npos && (name.ends_with(shape) || name.find(shape + "_") != name.npos);
    const bool other_type = !name.ends_with(shape) && !name.ends_with(mfma.scaled ? "f8f6f4" : "f16");
    if (name == shape || (mentions && !other_type)) return &mfma;
  }
  return nullptr;
}

std::string span_text(std::size_t first, std::size_t count) { return fmt::format("{}-{}", first, first + count - 1); }

/// The k of element `element` of a lane in group `group`. An FP8 lane holds halves of two blocks.
std::size_t k_of(const Mfma& mfma, std::size_t bits, std::size_t group, std::size_t element) {
  if (bits == 8) return 16 * group + element % 16 + element / 16 * mfma.k / 2;
  return mfma.k * mfma.side / kWave * group + element;
}

Table operand_table(const Mfma& mfma, std::size_t bits) {
  const std::size_t elements = mfma.k * mfma.side / kWave;
  const std::size_t step = bits == 6 ? 16 : 32 / bits;  // Six-bit elements straddle registers.
  Table table{{{"lanes"}}};
  for (std::size_t element = 0; element < elements; element += step) {
    const std::size_t first = element * bits / 32;
    table[0].push_back({bits == 6 ? "v" + span_text(first, 3) : fmt::format("v{}", first)});
  }
  if (mfma.scaled) table[0].push_back({"scale byte is for"});
  for (std::size_t group = 0; group < kWave / mfma.side; ++group) {
    table.push_back({{span_text(group * mfma.side, mfma.side)}});
    for (std::size_t element = 0; element < elements; element += step) {
      const std::size_t k = k_of(mfma, bits, group, element);
      table.back().push_back({"k " + span_text(k, step), cycling_style(mfma.scaled ? k / 32 : group)});
    }
    if (mfma.scaled) table.back().push_back({"k " + span_text(32 * group, 32), cycling_style(group)});
  }
  return table;
}

Table result_table(const Mfma& mfma) {
  const std::size_t groups = kWave / mfma.side;
  const std::size_t registers = mfma.side / groups;
  Table table{{{"lanes"}}};
  for (std::size_t index = 0; index < registers; ++index) table[0].push_back({fmt::format("v{}", index)});
  for (std::size_t group = 0; group < groups; ++group) {
    table.push_back({{span_text(group * mfma.side, mfma.side)}});
    for (std::size_t index = 0; index < registers; ++index) {
      table.back().push_back({std::to_string(index / 4 * 4 * groups + 4 * group + index % 4), cycling_style(group)});
    }
  }
  return table;
}

}  // namespace

reference::Extent picture_extent(const reference::Layout& layout) {
  const auto twice = [](const reference::Axis& axis) {
    return std::lcm(std::max<std::size_t>(2 * tile_length(axis), 8), axis.padded ? 1 : axis.multiple);
  };
  return {twice(layout.rows), twice(layout.cols)};
}

std::string draw_layout(const reference::LayoutMap& map, const Palette& palette) {
  const std::size_t run = run_length(map);
  const bool cut = map.logical().rows > kMostRows || map.padded().cols > kMostCols * run;
  const std::string unit = run == 1 ? "byte" : fmt::format("run of {} bytes", run);
  const auto heading = [&](const std::string& text) { return palette.paint(Style::bold, text) + '\n'; };
  return heading(fmt::format("The offset in memory of each {}{}{}", unit, cut ? " in the top left corner" : "",
                             map.padded().cols != map.logical().cols ? "; padding is in brackets" : "")) +
         draw_table(offsets_table(map, run), palette) + '\n' +
         heading(fmt::format("The start of memory: the row and column of each {}", unit)) +
         draw_table(memory_table(map, run), palette);
}

std::vector<std::string> mfma_names() {
  std::vector<std::string> names;
  names.reserve(kMfmas.size());
  for (const Mfma& mfma : kMfmas) names.emplace_back(mfma.name);
  return names;
}

bool is_mfma_name(std::string_view name) { return find_mfma(name) != nullptr; }

std::string draw_mfma(std::string_view name, std::string_view format, const Palette& palette) {
  const Mfma* mfma = find_mfma(name);
  if (mfma == nullptr) throw InputError(fmt::format("there is no map of '{}', only of {}", name, listed(mfma_names())));
  if (format != "fp4" && format != "fp6" && format != "fp8") {
    throw InputError(fmt::format("the format is '{}'; it must be fp4, fp6 or fp8", format));
  }
  const std::size_t bits = mfma->scaled ? format.back() - '0' : 16;
  std::string text = palette.paint(Style::bold, mfma->name) + (mfma->scaled ? fmt::format(" on {}", format) : "");
  text +=
      fmt::format("\n\nA and B: lane l holds row l % {0} of A, or column l % {0} of the product in B. ", mfma->side);
  text += "The lowest k lies in the lowest bits.\n" + draw_table(operand_table(*mfma, bits), palette);
  if (mfma->scaled) {
    text +=
        "A's scale is byte op_sel[0] + 2 * op_sel_hi[0] of its register, and B's is byte op_sel[1] + 2 * "
        "op_sel_hi[1].\n";
  }
  text += fmt::format("\nC and D: lane l holds column l % {}, and each register holds this row.\n", mfma->side);
  return text + draw_table(result_table(*mfma), palette);
}

}  // namespace mxv::diagnose
