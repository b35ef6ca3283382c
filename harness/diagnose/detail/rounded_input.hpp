#pragma once

#include <optional>

#include "diagnose/detail/quantizers.hpp"

namespace mxv::diagnose {

/// A fused kernel quantises float32 values, of which a dump holds only the rounding to 16 bits. This says so if every
/// scale and code of `actual` is what one of the conventions among `quantizers` gives for some such value, and if equal
/// values got different codes, which no quantiser of `x` itself could give.
std::optional<Cause> find_rounded_input(reference::MatrixView<float> x, reference::QuantizedView actual,
                                        std::span<const Quantizer> quantizers);

}  // namespace mxv::diagnose
