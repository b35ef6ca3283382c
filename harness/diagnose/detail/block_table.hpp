#pragma once

#include <string>

#include "reference/quantize.hpp"

namespace mxv::diagnose {

/// One block's values, maximum, scale and codes, expected beside actual, in several lines.
std::string block_table(reference::MatrixView<float> x, reference::QuantizedView expected,
                        reference::QuantizedView actual, std::size_t row, std::size_t block);

}  // namespace mxv::diagnose
