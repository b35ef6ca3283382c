#include "reference/detail/dot_tile.hpp"

#include <cstring>

#include "reference/detail/integer_codes.hpp"

namespace mxv::reference::detail {

CodeTable code_table(int shift, int bias) {
  CodeTable table{};
  for (std::size_t code = 0; code < table.size(); ++code)
    table[code] = static_cast<std::int8_t>((kIntegerOf[code] << shift) + bias);
  return table;
}

Matrix<std::int8_t> unpack_rows(MatrixView<std::uint8_t> codes, MatrixView<std::uint8_t> choices,
                                const CodeTable* tables) {
  auto rows =
      Matrix<std::int8_t>::uninitialized((codes.rows() + kTileRows - 1) / kTileRows * kTileRows, codes.cols() * 2);
  dot_kernel().unpack(codes.data(), choices.flat(), tables, rows.data());
  std::ranges::fill(rows.flat().subspan(codes.size() * 2), 0);
  return rows;
}

Matrix<std::int8_t> unpack_panel(MatrixView<std::uint8_t> codes, MatrixView<std::uint8_t> choices,
                                 const CodeTable* tables) {
  // A few blocks at a time, so that the transposition stays in the first-level cache.
  constexpr std::size_t kBlocks = 8;
  const auto unpack = dot_kernel().unpack;
  auto panel = Matrix<std::int8_t>::uninitialized(codes.cols() * 2 / kQuad, kTileCols * kQuad);
  std::int8_t rows[kTileCols][kBlocks * kBlockSize] = {};
  for (std::size_t first = 0; first < choices.cols(); first += kBlocks) {
    const std::size_t count = std::min(kBlocks, choices.cols() - first);
    for (std::size_t row = 0; row < codes.rows(); ++row) {
      unpack(&codes(row, first * kBlockBytes), choices.row(row).subspan(first, count), tables, rows[row]);
    }
    std::int8_t* to = &panel(first * kBlockSize / kQuad, 0);
    for (std::size_t k = 0; k < count * kBlockSize; k += kQuad, to += kTileCols * kQuad) {
#pragma GCC unroll 64
      for (std::size_t row = 0; row < kTileCols; ++row) std::memcpy(to + row * kQuad, &rows[row][k], kQuad);
    }
  }
  return panel;
}

}  // namespace mxv::reference::detail
