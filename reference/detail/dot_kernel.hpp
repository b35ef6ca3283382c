#pragma once

#include <array>
#include <cstdint>
#include <span>

// Dot products of 8-bit integers, a tile of outputs at a time: the only code here that differs between processors.

namespace mxv::reference::detail {

inline constexpr std::size_t kTileRows = 6;
inline constexpr std::size_t kTileCols = 64;
/// Consecutive elements that one lane of an instruction multiplies and adds.
inline constexpr std::size_t kQuad = 4;
/// No integer's magnitude exceeds this.
inline constexpr int kLargestOperand = 96;

struct alignas(64) Tile {
  std::int32_t dot[kTileRows][kTileCols];
};

/// The integer that stands for each code.
using CodeTable = std::array<std::int8_t, 16>;

struct DotKernel {
  /// Turns blocks of packed codes into integers, block i by tables[choices[i]]. The order within a block is the
  /// kernel's own.
  void (*unpack)(const std::uint8_t* codes, std::span<const std::uint8_t> choices, const CodeTable* tables,
                 std::int8_t* integers);
  /// Multiplies kTileRows rows of `a` by a panel, over k elements. Sums wrap around.
  void (*multiply)(const std::int8_t* a, std::size_t a_stride, const std::int8_t* panel, std::size_t k, Tile& tile);
  /// If not 0, the kernel reads a panel as unsigned, so this must be added to a panel that has negative values. Each
  /// dot product then comes out too large by this times the sum over `a`.
  int panel_bias;
  /// The same over one block of codes that are not shifted. Its panel may also be magnitudes with no bias.
  void (*multiply_block)(const std::int8_t* a, std::size_t a_stride, const std::int8_t* panel, Tile& tile);
  /// If not null, a quicker `multiply` that adds in 16 bits, `run` elements at a time. See short_runs.hpp.
  void (*multiply_in_runs)(const std::int8_t* a, std::size_t a_stride, const std::int8_t* panel, std::size_t k,
                           std::size_t run, Tile& tile);
};

/// The kernel of the CPU path in use.
const DotKernel& dot_kernel();

}  // namespace mxv::reference::detail
