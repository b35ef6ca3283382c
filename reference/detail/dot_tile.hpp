#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "reference/matrix.hpp"

// Dot products of 8-bit integers, a tile of outputs at a time: the only code here that differs between processors.

namespace mxv::reference::detail {

inline constexpr std::size_t kTileRows = 6;
inline constexpr std::size_t kTileCols = 64;
/// Consecutive elements that one lane of an instruction multiplies and adds.
inline constexpr std::size_t kQuad = 4;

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
  /// Multiplies kTileRows rows of `a` by a panel, over k elements. No magnitude may exceed 96. Sums wrap around.
  void (*multiply)(const std::int8_t* a, std::size_t a_stride, const std::int8_t* panel, std::size_t k, Tile& tile);
  /// If not 0, the kernel reads a panel as unsigned, so this must be added to a panel that has negative values. Each
  /// dot product then comes out too large by this times the sum over `a`.
  int panel_bias;
};

/// The kernel of the CPU path in use.
const DotKernel& dot_kernel();

/// The codes' integers times 2^shift, plus `bias`.
CodeTable code_table(int shift, int bias);

/// All of A unpacked, and then zero rows to the end of the last tile. `choices` has the shape of A's scales.
Matrix<std::int8_t> unpack_rows(MatrixView<std::uint8_t> codes, MatrixView<std::uint8_t> choices,
                                const CodeTable* tables);

/// Up to kTileCols rows of B unpacked as a panel: K/4 groups, each holding one quad of every row.
Matrix<std::int8_t> unpack_panel(MatrixView<std::uint8_t> codes, MatrixView<std::uint8_t> choices,
                                 const CodeTable* tables);

}  // namespace mxv::reference::detail
