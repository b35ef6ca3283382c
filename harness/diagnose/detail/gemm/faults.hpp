#pragma once

#include <vector>

#include "diagnose/detail/gemm/hypothesis.hpp"
#include "diagnose/gemm.hpp"

namespace mxv::diagnose {

/// The faults that need nothing fitted, likeliest first. `quantizers` must outlive them.
std::vector<GemmFault> known_faults(const GemmInputs& inputs, const Hypothesis& expected,
                                    std::span<const Quantizer> quantizers);

/// The ways to read the operands from the wrong places: those that are one fault, or those that are two.
std::vector<GemmFault> misreadings(const GemmInputs& inputs, const Hypothesis& expected, int faults);

}  // namespace mxv::diagnose
