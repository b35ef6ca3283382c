#include "reference/detail/short_runs.hpp"

#include <algorithm>
#include <cmath>

#include "support/cpu_path.hpp"

namespace mxv::reference::detail {
namespace {

constexpr std::size_t kStretch = 64;

PeakSquares measure_rows(const std::int8_t* rows, std::size_t k) {
  PeakSquares peak;
  for (const std::int8_t* row = rows; row != rows + kTileRows * k; row += k) {
    for (std::size_t first = 0; first < k; first += kStretch) {
      int squares = 0;
#pragma GCC unroll 1
      for (std::size_t i = first; i < std::min(first + kStretch, k); ++i) squares += row[i] * row[i];
      peak.value = std::max(peak.value, squares);
    }
  }
  return peak;
}

PeakSquares measure_panel(const std::int8_t* panel, std::size_t k, std::size_t count, int bias) {
  constexpr std::size_t kGroup = kTileCols * kQuad;
  PeakSquares peak;
  for (std::size_t first = 0; first < k; first += kStretch) {
    // Stopping at 2^16 - 1 costs nothing: with so large a peak, no run is worth having.
    std::array<std::uint16_t, kGroup> squares{};
    for (std::size_t at = first; at < std::min(first + kStretch, k); at += kQuad, panel += kGroup) {
      for (std::size_t i = 0; i < kGroup; ++i) {
        const auto value = static_cast<std::int16_t>(static_cast<std::uint8_t>(panel[i]) - bias);
        const auto square = static_cast<std::uint16_t>(value * value);
        const auto sum = static_cast<std::uint16_t>(squares[i] + square);
        squares[i] = sum < square ? UINT16_MAX : sum;
      }
    }
    for (std::size_t i = 0; i < count * kQuad; i += kQuad)
      peak.value = std::max(peak.value, squares[i] + squares[i + 1] + squares[i + 2] + squares[i + 3]);
  }
  return peak;
}

}  // namespace

PeakSquares peak_of_rows(const std::int8_t* rows, std::size_t k) { return PerCpuPath<measure_rows>::select()(rows, k); }

PeakSquares peak_of_panel(const std::int8_t* panel, std::size_t k, std::size_t count, int bias) {
  return PerCpuPath<measure_panel>::select()(panel, k, count, bias);
}

std::size_t longest_run(PeakSquares rows, PeakSquares panel) {
  // The instruction saturates the sum of two products. With a biased panel, two of the largest values reach that.
  if (rows.value >= 2 * kLargestOperand * kLargestOperand || panel.value >= UINT16_MAX) return 0;
  const double most_in_a_stretch = std::sqrt(static_cast<double>(rows.value) * panel.value);
  return static_cast<std::size_t>(INT16_MAX / (most_in_a_stretch + 1)) * kStretch;
}

}  // namespace mxv::reference::detail
