#pragma once

#include "diagnose/gemm.hpp"

namespace mxv::diagnose {

/// Names the cause if `actual` holds the values of `expected` in other places.
void find_misplaced_outputs(reference::MatrixView<float> expected, reference::MatrixView<float> actual,
                            GemmDiagnosis& result);

}  // namespace mxv::diagnose
