#pragma once

#include "reference/detail/dot_kernel.hpp"

// AVX2 multiplies bytes twice as fast if it may add in 16 bits. By Cauchy and Schwarz, the operands' norms say over
// how long a run of elements no dot product can leave that range.

namespace mxv::reference::detail {

/// The largest sum of squares over any stretch of any row, a stretch being 64 elements from a multiple of 64.
struct PeakSquares {
  int value = 0;
};

/// Of kTileRows rows that follow one another.
PeakSquares peak_of_rows(const std::int8_t* rows, std::size_t k);
/// Of the first `count` columns of a panel.
PeakSquares peak_of_panel(const std::int8_t* panel, std::size_t k, std::size_t count, int bias);

/// What `DotKernel::multiply_in_runs` may be given; 0 if it may not be used.
std::size_t longest_run(PeakSquares rows, PeakSquares panel);

}  // namespace mxv::reference::detail
