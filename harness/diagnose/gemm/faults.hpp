#pragma once

#include <vector>

#include "diagnose/gemm.hpp"
#include "diagnose/gemm/hypothesis.hpp"

namespace mxv::diagnose {

/// The faults that need nothing fitted, likeliest first. `quantizers` must outlive them.
std::vector<Fault> known_faults(const GemmInputs& inputs, const Hypothesis& expected,
                                std::span<const Quantizer> quantizers);

/// The ways to read the operands from the wrong places: those that are one fault, or those that are two.
std::vector<Fault> misreadings(const GemmInputs& inputs, const Hypothesis& expected, int faults);

}  // namespace mxv::diagnose
