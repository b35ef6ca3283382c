#include "diagnose/detail/arrangement/window.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnose/detail/arrangement/histogram.hpp"
#include "diagnose/detail/scatter.hpp"
#include "diagnose/wording.hpp"

namespace mxv::diagnose {
namespace {

/// Beyond the bits that it takes to name one place among all.
constexpr double kConvincingWindowBits = 24;
constexpr std::size_t kMostComparedRows = 200'000'000;
constexpr std::size_t kMostCandidates = 16;

/// A sum, so that it does not depend on the order. Padding is usually 0 or 255.
std::uint64_t content_of(std::span<const std::uint8_t> bytes) {
  std::uint64_t sum = 0;
  for (const std::uint8_t byte : bytes) sum += byte == 0 || byte == 255 ? 0 : mixed(0, byte);
  return sum;
}

}  // namespace

Description describe_window(reference::Extent whole, std::size_t first_row, std::size_t rows, std::size_t first_col,
                            std::size_t cols) {
  const std::size_t within = first_row % whole.rows;
  const bool of_one_expert = whole.experts > 1 && within + rows <= whole.rows;
  const std::size_t first = of_one_expert ? within : first_row;
  std::string place = name_ranges("row", {{first, first + rows}});
  if (cols < whole.cols) place += ", " + name_ranges("column", {{first_col, first_col + cols}});
  return {{fault_name::kOtherPart},
          fmt::format("it holds {} of {}", place,
                      of_one_expert ? fmt::format("expert {}", first_row / whole.rows) : "the tensor"),
          "Check the offset and the stride of each expert and rank, with any padding between them."};
}

std::optional<Description> find_window(Elements whole, Elements part) {
  const std::size_t width = part.row_bytes();
  const auto last_data = std::find_if(part.bytes.rbegin(), part.bytes.rend(),
                                      [&](std::uint8_t byte) { return byte != part.bytes.back(); });
  const std::size_t rows = (part.bytes.rend() - last_data + width - 1) / width;
  const std::size_t whole_rows = whole.extent.experts * whole.extent.rows;
  if (part.extent.cols > whole.extent.cols || rows > whole_rows) return std::nullopt;
  if (entropy_bits(histogram(part.bytes.first(rows * width))) < kConvincingWindowBits + std::log2(whole.extent.size()))
    return std::nullopt;

  std::size_t compared = 0;
  for (std::size_t row = 0; row + rows <= whole_rows && compared < kMostComparedRows; ++row) {
    for (std::size_t col = 0; col + part.extent.cols <= whole.extent.cols; ++col) {
      const auto agrees = [&](std::size_t i) {
        ++compared;
        return std::ranges::equal(
            part.bytes.subspan(i * width, width),
            whole.bytes.subspan((row + i) * whole.row_bytes() + col * whole.element_size(), width));
      };
      std::size_t same = 0;
      while (same < part.bytes.size() / width && row + same < whole_rows && agrees(same)) ++same;
      if (same < rows) continue;
      Description description = describe_window(whole.extent, row, same, col, part.extent.cols);
      if (const std::size_t rest = part.bytes.size() / width - same; rest > 0)
        description.clause +=
            fmt::format(", and then {} in which every byte is {}", counted(rest, "row"), part.bytes.back());
      return description;
    }
  }
  return std::nullopt;
}

std::vector<std::size_t> rows_with_same_bytes(Elements whole, std::size_t rows, std::span<const std::uint8_t> part) {
  const std::uint64_t wanted = content_of(part);
  std::vector<std::uint64_t> before{0};
  for (std::size_t first = 0; first < whole.bytes.size(); first += whole.row_bytes())
    before.push_back(before.back() + content_of(whole.bytes.subspan(first, whole.row_bytes())));
  std::vector<std::size_t> firsts;
  for (std::size_t row = 0; row + rows < before.size(); ++row) {
    if (before[row + rows] - before[row] == wanted) firsts.push_back(row);
  }
  // Scales have so few values that many runs may agree. The start of an expert is the likeliest.
  std::ranges::stable_partition(firsts, [&](std::size_t row) { return row % whole.extent.rows % rows == 0; });
  firsts.resize(std::min(firsts.size(), kMostCandidates));
  return firsts;
}

}  // namespace mxv::diagnose
