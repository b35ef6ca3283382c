#pragma once

#include "diagnose/detail/gemm/observed_run.hpp"

// What can be said of C besides its cause.

namespace mxv::diagnose {

/// The norm of the finite errors over that of `expected`.
double relative_error(reference::MatrixView<float> expected, reference::MatrixView<float> actual);

/// Whether a kernel that runs past K may have read the padding of the scales.
enum class Padding { unread, may_be_read };

/// Finds the scale bytes behind the NaNs of C, given how the kernel seems to read them.
void trace_nans(const GemmInputs& inputs, const Hypothesis& hypothesis, ObservedRun& run, Padding padding,
                GemmDiagnosis& result);

/// Says how large the error is, and whether it is only what quantising costs.
void weigh_noise(const GemmInputs& inputs, const Hypothesis& expected, ObservedRun& run, GemmDiagnosis& result);

/// Draws where the kernel should have taken each byte from, and where it did.
void draw_misreading(const GemmInputs& inputs, const Hypothesis& found, GemmDiagnosis& result);

}  // namespace mxv::diagnose
