#pragma once

#include <cmath>

#include "diagnose/gemm/trial.hpp"

// What can be said of C besides its cause.

namespace mxv::diagnose {

/// The norm of the finite errors over that of `expected`.
template <class T>
double relative_error(reference::MatrixView<T> expected, reference::MatrixView<T> actual) {
  double errors = 0;
  double norm = 0;
  for (std::size_t index = 0; index < expected.size(); ++index) {
    const double want = reference::to_float(expected.data()[index]);
    const double error = reference::to_float(actual.data()[index]) - want;
    if (!std::isfinite(error)) continue;
    errors += error * error;
    norm += want * want;
  }
  return errors == 0 ? 0 : std::sqrt(errors / norm);
}

/// Finds the scale bytes behind the NaNs of C, given how the kernel seems to read them.
void trace_nans(const GemmInputs& inputs, const Hypothesis& hypothesis, Trial& trial, GemmDiagnosis& result);

/// Measures the error, and says whether it is only what quantising costs.
void weigh_noise(const GemmInputs& inputs, const Hypothesis& expected, Trial& trial, GemmDiagnosis& result);

/// Draws where the kernel should have taken each byte from, and where it did.
void draw_misreading(const GemmInputs& inputs, const Hypothesis& found, GemmDiagnosis& result);

}  // namespace mxv::diagnose
