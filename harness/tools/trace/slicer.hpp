#pragma once

#include "findings/slice.hpp"
#include "tools/trace/recording.hpp"

namespace mxv::trace {

/// All that went into `bits` of four bytes of memory.
Slice slice_back(const Recording& recording, const std::array<Cell, 4>& cells, uint32_t bits);

}  // namespace mxv::trace
