#pragma once

#include <optional>

#include "io/operands.hpp"

namespace mxv::io {

/// Reads a tensor of bytes that lies in `layout`, and gives it row-major. `logical` is RxC or ExRxC; without it the
/// stored shape must tell. The spec's expert and rows are those of the result.
Operand read_row_major(TensorSpec spec, const reference::Layout& layout, const std::optional<Dims>& logical);

/// Row-major bytes in `layout`, with the shape that its producer gives them.
Tensor laid_out(const Operand& plain, const reference::Layout& layout, std::optional<std::uint8_t> pad_byte);

}  // namespace mxv::io
