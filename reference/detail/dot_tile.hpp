#pragma once

#include "reference/detail/dot_kernel.hpp"
#include "reference/matrix.hpp"

// Lays out A and B as the dot kernels read them.

namespace mxv::reference::detail {

/// The codes' integers times 2^shift, plus `bias`.
CodeTable code_table(int shift, int bias);

/// All of A unpacked, and then zero rows to the end of the last tile. `choices` has the shape of A's scales.
Matrix<std::int8_t> unpack_rows(MatrixView<std::uint8_t> codes, MatrixView<std::uint8_t> choices,
                                const CodeTable* tables);

/// Up to kTileCols rows of B unpacked as a panel: K/4 groups, each holding one quad of every row.
Matrix<std::int8_t> unpack_panel(MatrixView<std::uint8_t> codes, MatrixView<std::uint8_t> choices,
                                 const CodeTable* tables);

}  // namespace mxv::reference::detail
