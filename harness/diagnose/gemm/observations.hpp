#pragma once

#include "diagnose/gemm/trial.hpp"

// What can be said of C besides its cause. Each adds to `result`.

namespace mxv::diagnose {

/// Finds the scale bytes behind the NaNs of C, given how the kernel seems to read them.
void trace_nans(const GemmInputs& inputs, const Hypothesis& hypothesis, Trial& trial, GemmDiagnosis& result);

/// Measures the error, and says whether it is only what quantising costs.
void weigh_noise(const GemmInputs& inputs, const Hypothesis& expected, Trial& trial, GemmDiagnosis& result);

/// Draws where the kernel should have taken each byte from, and where it did.
void draw_misreading(const GemmInputs& inputs, const Hypothesis& found, GemmDiagnosis& result);

}  // namespace mxv::diagnose
