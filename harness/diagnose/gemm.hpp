#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "diagnose/diagnosis.hpp"
#include "diagnose/stored.hpp"
#include "reference/convention.hpp"

namespace mxv::diagnose {

/// What a GEMM kernel was given. It needs `a`, `a_quantized` or both; with both, the kernel is taken to have read the
/// second.
struct GemmInputs {
  reference::Matrix<float> a;  ///< M x K, before quantising.
  std::optional<StoredMxfp4> a_quantized;
  StoredMxfp4 b;
  reference::Matrix<float> b_original;  ///< Optional: N x K, before quantising.
};

/// Runs the kernel again on `probe`, which has the shape, the layouts and the form of A of the first inputs, and finite
/// values. Returns its M x N output, or nothing if it gave none.
using RunGemm = std::function<std::optional<reference::Matrix<reference::Bf16>>(const GemmInputs& probe)>;

struct GemmExpectation {
  const reference::Convention* convention = &reference::find_convention(reference::kDefaultConvention);
  bool weight_only = false;    ///< W4A16: A is meant to stay unquantised.
  bool f16_output = false;     ///< C was f16 before the caller rounded it to bf16.
  unsigned bf16_partials = 0;  ///< The looser contract of `reference::GemmOptions`.
};

/// A scale byte of 255 behind outputs that are NaN.
struct NanSource {
  char operand = 'B';
  std::size_t offset = 0;  ///< In the scales as they are stored.
  std::size_t row = 0;
  std::size_t block = 0;
  bool in_padding = false;
};

struct GemmDiagnosis : Diagnosis {
  reference::Matrix<reference::Bf16> expected;
  std::vector<NanSource> nan_sources;
  std::vector<double> block_weights;  ///< Least squares, one for each K block; empty unless they fit C closely.
  double relative_error = 0;          ///< The norm of the finite errors over that of the expected outputs.
  bool quantization_noise = false;    ///< The difference has the size and the spread of quantisation noise.
};

/// Finds what the kernel did to get `c`. With `rerun`, a cause must also reproduce a few probes, which lets small or
/// degenerate inputs be diagnosed. Throws InputError if the sizes disagree.
GemmDiagnosis diagnose_gemm(const GemmInputs& inputs, reference::MatrixView<reference::Bf16> c,
                            const GemmExpectation& expectation = {}, const RunGemm& rerun = {});

}  // namespace mxv::diagnose
