#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "diagnose/diagnosis.hpp"
#include "diagnose/stored.hpp"
#include "reference/convention.hpp"

namespace mxv::diagnose {

/// What a GEMM kernel was given. It needs `a`, `a_quantized` or both; with both, the kernel is taken to have read the
/// second.
struct GemmInputs {
  reference::Matrix<float> a;  ///< M x K, before quantising.
  std::optional<StoredMatrix> a_quantized;
  StoredMatrix b;
  reference::Matrix<float> b_original;  ///< Optional: N x K, before quantising.
  std::vector<float> bias;              ///< Empty, or one value for each row of B.
};

/// The inputs of a kernel that is handed row-major operands. A may be unquantised.
GemmInputs row_major_inputs(reference::QuantizedView a, reference::QuantizedView b, std::span<const float> bias = {});

/// Runs the kernel again on `probe`, which has the shape, the layouts and the form of A of the first inputs. The kernel
/// must get the probe's own bytes, the padding of its scales included. Returns the output, or nothing if it gave none.
template <class Value>
using RunGemmTo = std::function<std::optional<reference::Matrix<Value>>(const GemmInputs& probe)>;
using RunGemm = RunGemmTo<reference::Bf16>;

/// What joins each gate sum and its up sum into one output, so that C has N/2 columns. The gate rows are the first half
/// of B, but for `swiglu_oai`, where gate and up rows alternate as in gpt-oss.
enum class Activation { none, silu, gelu, gelu_tanh, swiglu_oai };

std::string_view name_of(Activation activation);
/// Throws InputError, listing the names, if there is none.
Activation find_activation(std::string_view name);

struct GemmExpectation {
  const reference::Convention* convention = &reference::find_convention(reference::kDefaultConvention);
  bool weight_only = false;    ///< A is meant to stay unquantised, whatever `a_format` is.
  unsigned bf16_partials = 0;  ///< The looser contract of `reference::GemmOptions`.
  /// What the kernel quantises `GemmInputs::a` to; bf16 and f16 mean that it does not. `a_quantized` has its own.
  const reference::ElementFormat* a_format = &reference::kMxfp4;
  const reference::ElementFormat* output = &reference::kBf16;
  Activation activation = Activation::none;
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
  reference::Matrix<reference::Bf16> expected;  ///< For display: rounded to bf16, whatever the type of the output.
  std::vector<NanSource> nan_sources;
  std::vector<double> block_weights;  ///< Least squares, one for each K block; empty unless they fit C closely.
  double relative_error = 0;          ///< The norm of the finite errors over that of the expected outputs.
  bool quantization_noise = false;    ///< The difference has the size and the spread of quantisation noise.
};

/// Finds what the kernel did to get `c`. With `rerun`, a cause must also reproduce a few probes, which lets small or
/// degenerate inputs be diagnosed. Throws InputError if the sizes disagree.
GemmDiagnosis diagnose_gemm(const GemmInputs& inputs, reference::MatrixView<reference::Bf16> c,
                            const GemmExpectation& expectation = {}, const RunGemm& rerun = {});

/// The same for any type of output. Each float is a value of `expectation.output`.
GemmDiagnosis diagnose_gemm(const GemmInputs& inputs, reference::MatrixView<float> c,
                            const GemmExpectation& expectation = {}, const RunGemmTo<float>& rerun = {});

/// The tensor of which B is one expert, some rows, or a range of K.
struct WholeWeights {
  reference::QuantizedView matrix;  ///< Experts follow one another.
  std::size_t rows_per_expert = 0;
  std::size_t first_row = 0;  ///< Of B, in `matrix`.
  std::size_t first_k = 0;
};

/// For a diagnosis that found no cause: looks for another part of `whole` whose codes or scales give `c`.
void search_other_parts(const GemmInputs& inputs, reference::MatrixView<float> c, const GemmExpectation& expectation,
                        const WholeWeights& whole, GemmDiagnosis& diagnosis);

}  // namespace mxv::diagnose
