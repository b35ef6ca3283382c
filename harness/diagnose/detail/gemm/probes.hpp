#pragma once

#include <deque>

#include "diagnose/gemm.hpp"

// Experiments on a kernel that can be run again.

namespace mxv::diagnose {

struct ProbeRun {
  GemmInputs inputs;
  reference::Matrix<float> c;
};

/// Runs the kernel on a few inputs like the given ones, on which faults differ clearly.
std::deque<ProbeRun> run_probes(const GemmInputs& inputs, reference::MatrixView<float> c,
                                const GemmExpectation& expectation, const RunGemmTo<float>& rerun);

/// Runs the kernel with other bytes in the padding of each operand's scales. If that changes C, it says which operand
/// and which byte in `result`, and returns true.
bool test_padding(const GemmInputs& inputs, reference::MatrixView<float> c, const GemmExpectation& expectation,
                  const RunGemmTo<float>& rerun, GemmDiagnosis& result);

}  // namespace mxv::diagnose
