#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reference/layout.hpp"
#include "support/terminal.hpp"

namespace mxv::diagnose {

/// The smallest size that shows all of a layout's pattern.
reference::Extent picture_extent(const reference::Layout& layout);

/// Draws where each byte of the first tile goes, and which bytes come first in memory.
std::string draw_layout(const reference::LayoutMap& map, const Palette& palette);

/// The matrix instructions that `draw_mfma` knows.
std::vector<std::string> mfma_names();

/// Whether `name` is one of those, or just its shape, such as 32x32x64 or mfma_32x32x64.
bool is_mfma_name(std::string_view name);

/// Draws which lane and register holds each element of the operands, the scales and the result. `format` is fp4, fp6 or
/// fp8, and matters to the f8f6f4 instructions only. Throws InputError for another name or format.
std::string draw_mfma(std::string_view name, std::string_view format, const Palette& palette);

}  // namespace mxv::diagnose
