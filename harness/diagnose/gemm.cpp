// Diagnosing a GEMM has three stages. The model first marks the wrong outputs. `FaultSearch` then looks for a fault, or
// a pair, that reproduces every output, of the given run and of a few probes. If there is none, plain observations say
// what can be seen: that the outputs are only misplaced, that padding reaches them, or how large the error is.

#include "diagnose/gemm.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "diagnose/detail/gemm/misplaced_outputs.hpp"
#include "diagnose/detail/gemm/observations.hpp"
#include "diagnose/detail/gemm/probes.hpp"
#include "diagnose/detail/gemm/search.hpp"
#include "diagnose/quant.hpp"

#include "diagnose/wording.hpp"
#include "reference/float_environment.hpp"
#include "reference/gemm.hpp"
#include "support/error.hpp"

namespace mxv::diagnose {
namespace {

using namespace reference;

void require_sizes(const GemmInputs& inputs, MatrixView<float> c, const GemmExpectation& expectation) {
  const std::size_t m = rows_of_a(inputs);
  const std::size_t n = inputs.b.rows;
  const std::size_t k = inputs.b.k;
  const auto require = [](const char* name, Extent actual, Extent wanted) {
    if (actual == wanted) return;
    throw InputError(fmt::format("{} is {}x{}, but the other operands make it {}x{}", name, actual.rows, actual.cols,
                                 wanted.rows, wanted.cols));
  };
  if (m * n * k == 0) throw InputError("there is nothing to compare: an operand is empty");
  if (inputs.a.size() > 0) require("A", {inputs.a.rows(), inputs.a.cols()}, {m, k});
  if (inputs.a_quantized) require("the quantised A", {m, inputs.a_quantized->k}, {m, k});
  if (inputs.b_original.size() > 0)
    require("the unquantised B", {inputs.b_original.rows(), inputs.b_original.cols()}, {n, k});
  const bool gated = expectation.activation != Activation::none;
  if (gated && n % 2 != 0) throw InputError(fmt::format("B has {} rows, but gate and up rows come in pairs", n));
  if (gated && expectation.bf16_partials != 0)
    throw InputError("partial sums in bf16 are not modelled before an activation");
  require("C", {c.rows(), c.cols()}, {m, gated ? n / 2 : n});
  if (!inputs.bias.empty()) require("the bias", {1, inputs.bias.size()}, {1, n});
  if (expectation.weight_only && inputs.a_quantized) throw InputError("a weight-only GEMM has no quantised A");
}

/// A as the model takes it. The model has no unquantised A wider than 16 bits.
std::optional<Quantized> model_a(const GemmInputs& inputs, const Hypothesis& expected) {
  if (inputs.a_quantized) return inputs.a_quantized->plain();
  if (!expected.a_unquantized) return expected.a_quantizer->apply(inputs.a);
  for (const ElementFormat* format : {&kBf16, &kF16}) {
    const auto fits = [&](float x) { return std::isnan(x) || round_to(*format, x) == x; };
    if (std::ranges::all_of(inputs.a.flat(), fits)) return quantize(inputs.a.view(), {}, *format);
  }
  return std::nullopt;
}

/// Marks the wrong outputs, and returns the right ones.
Matrix<float> compare(const GemmInputs& inputs, const GemmExpectation& expectation, const Hypothesis& expected,
                      ObservedRun& run, GemmDiagnosis& result) {
  Matrix<float> nearest;
  if (const auto a = model_a(inputs, expected); a && expectation.activation == Activation::none) {
    Product<float> product = gemm_bounds(*a, inputs.b.plain(), {expectation.output, inputs.bias},
                                         {.bf16_partials = expectation.bf16_partials, .omit_equal_ends = true});
    result.errors = error_map(product, run.c());
    nearest = std::move(product.nearest);
  } else {
    if (expectation.bf16_partials != 0) throw InputError("partial sums in bf16 need an A of bf16 or f16 values");
    nearest = run.product(expected);
    result.errors = run.errors(expected, Leeway::worst);
  }
  result.as_expected = count_wrong(result.errors) == 0;
  result.summary = summarize_damage(result.errors, "output");
  result.relative_error = relative_error(nearest, run.c());
  result.expected = Matrix<Bf16>::uninitialized(nearest.rows(), nearest.cols());
  std::ranges::transform(nearest.flat(), result.expected.data(), [](float x) { return to_bf16(x); });
  return nearest;
}

Matrix<float> floats_of(MatrixView<Bf16> values) {
  auto floats = Matrix<float>::uninitialized(values.rows(), values.cols());
  std::ranges::transform(values.flat(), floats.data(), [](Bf16 x) { return to_float(x); });
  return floats;
}

/// The conventions under which A is what the expected one makes it.
void name_conventions(const Hypothesis& expected, std::span<const Quantizer> quantizers, ObservedRun& run,
                      GemmDiagnosis& result) {
  Description same{{}, "the kernel does as expected"};
  for (const Quantizer& quantizer : quantizers) {
    if (expected.a_quantizer == nullptr || quantizer.convention == nullptr) continue;
    Hypothesis other = expected;
    other.a_quantizer = &quantizer;
    if (run.operands().fingerprint(other) == run.operands().fingerprint(expected)) {
      same.names.emplace_back(quantizer.convention->name);
    }
  }
  if (expected.a_unquantized) same.names.emplace_back(fault_name::kUnquantizedA);
  if (!same.names.empty()) result.causes.push_back(to_cause(same, reproduces_all(run.size(), "output")));
}

/// Weights may come from any quantiser, so they count as wrong only if their error is larger than any quantiser's.
bool strays_from(MatrixView<float> original, const StoredMatrix& quantized) {
  constexpr double kMostQuantizationError = 0.25;
  return !(relative_error(original, dequantize(quantized.plain()).view()) <= kMostQuantizationError);
}

/// Checks a quantised operand against its values. A fault there is reported first, and any fault of the GEMM after it.
void add_quantizer_stage(const char* name, MatrixView<float> values, const StoredMatrix& quantized,
                         const Convention& convention, GemmDiagnosis& result) {
  if (quantized.plain() == quantize(values, convention.rules, *quantized.format)) return;
  QuantDiagnosis stage = diagnose_quant(values, quantized, convention);
  if (stage.as_expected) return;
  result.summary = fmt::format("In the quantised {0}, {1} Given that {0}, {2}", name, stage.summary, result.summary);
  for (Cause& cause : stage.causes) cause.sentence.insert(0, fmt::format("The fault lies in the quantised {}. ", name));
  result.notes.insert(result.notes.end(), stage.notes.begin(), stage.notes.end());
  if (result.as_expected) {
    result.as_expected = false;
    result.causes = stage.causes;
    result.partial = stage.partial;
    return;
  }
  const std::vector<Cause> later = std::exchange(result.causes, {});
  for (const Cause& first : stage.causes) {
    for (const Cause& second : later) {
      const Description first_names{first.names};
      const Description second_names{second.names};
      result.causes.push_back({together({&first_names, &second_names}).names, first.sentence + " " + second.sentence,
                               first.fix + " " + second.fix});
    }
  }
  if (!result.causes.empty()) return;
  if (!stage.causes.empty()) result.notes.push_back(stage.causes.front().sentence);
  if (!later.empty()) result.notes.push_back("Of the GEMM: " + later.front().sentence);
}

}  // namespace

GemmInputs row_major_inputs(QuantizedView a, QuantizedView b, std::span<const float> bias) {
  const Layout& plain = find_layout(kRowMajor);
  GemmInputs inputs{.b = store(b, plain, plain), .bias = {bias.begin(), bias.end()}};
  if (a.format->scaled) {
    inputs.a_quantized = store(a, plain, plain);
  } else {
    inputs.a = dequantize(a);
  }
  return inputs;
}

GemmDiagnosis diagnose_gemm(const GemmInputs& inputs, MatrixView<Bf16> c, const GemmExpectation& expectation,
                            const RunGemm& rerun) {
  const auto rerun_to_floats = [&](const GemmInputs& probe) {
    const std::optional<Matrix<Bf16>> output = rerun(probe);
    return output ? std::optional(floats_of(*output)) : std::nullopt;
  };
  return diagnose_gemm(inputs, floats_of(c), expectation, rerun ? rerun_to_floats : RunGemmTo<float>());
}

GemmDiagnosis diagnose_gemm(const GemmInputs& inputs, MatrixView<float> c, const GemmExpectation& expectation,
                            const RunGemmTo<float>& rerun) {
  require_sizes(inputs, c, expectation);
  const DefaultFloatEnvironment environment;
  const std::vector<Quantizer> candidates = quantizers_of_a(expectation);
  const Hypothesis expected = expected_kernel(inputs, expectation, candidates.front());

  GemmDiagnosis result;
  std::vector<ObservedRun> runs;
  runs.emplace_back(inputs, c);
  const Matrix<float> right = compare(inputs, expectation, expected, runs.front(), result);
  if (result.as_expected) {
    name_conventions(expected, candidates, runs.front(), result);
    trace_nans(inputs, expected, runs.front(), Padding::unread, result);
  } else {
    const std::deque<ProbeRun> probes = rerun ? run_probes(inputs, c, expectation, rerun) : std::deque<ProbeRun>();
    for (const ProbeRun& probe : probes) runs.emplace_back(probe.inputs, probe.c);
    FaultSearch search(inputs, expected, candidates, runs, result.errors);
    const Hypothesis found = search.run(result);
    if (result.causes.empty()) find_misplaced_outputs(right, c, result);
    const bool padding_is_read = result.causes.empty() && rerun && test_padding(inputs, c, expectation, rerun, result);
    if (!padding_is_read)
      trace_nans(inputs, found, runs.front(), rerun ? Padding::unread : Padding::may_be_read, result);
    draw_misreading(inputs, found, result);
  }
  weigh_noise(inputs, expected, runs.front(), result);
  const Convention& convention = *expectation.convention;
  if (inputs.a_quantized && inputs.a.size() > 0)
    add_quantizer_stage("A", inputs.a, *inputs.a_quantized, convention, result);
  if (inputs.b_original.size() > 0 && strays_from(inputs.b_original, inputs.b))
    add_quantizer_stage("B", inputs.b_original, inputs.b, convention, result);
  return result;
}

}  // namespace mxv::diagnose
