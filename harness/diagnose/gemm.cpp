#include "diagnose/gemm.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "diagnose/gemm/observations.hpp"
#include "diagnose/gemm/search.hpp"
#include "diagnose/quant.hpp"
#include "diagnose/scatter.hpp"
#include "diagnose/wording.hpp"
#include "reference/gemm.hpp"
#include "support/error.hpp"

namespace mxv::diagnose {
namespace {

using namespace reference;

constexpr std::size_t kMostProbes = 8;
constexpr std::size_t kProbedOutputs = 128;

void require_sizes(const GemmInputs& inputs, MatrixView<Bf16> c, const GemmExpectation& expectation) {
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
  require("C", {c.rows(), c.cols()}, {m, n});
  if (expectation.weight_only && inputs.a_quantized) throw InputError("a weight-only GEMM has no quantised A");
}

/// Random codes under scales that differ enough for any misplaced one to show, in the padding too.
StoredMxfp4 probe_operand(const StoredMxfp4& like, std::uint64_t seed) {
  StoredMxfp4 probe = like;
  for (std::size_t index = 0; index < probe.data.size(); ++index) probe.data[index] = mixed(seed << 48, index) & 0xFF;
  for (std::size_t index = 0; index < probe.scale.size(); ++index)
    probe.scale[index] = 124 + mixed(~seed << 48, index) % 5;
  return probe;
}

struct ProbeRun {
  GemmInputs inputs;
  Matrix<Bf16> c;
};

std::deque<ProbeRun> run_probes(const GemmInputs& inputs, const GemmExpectation& expectation, const RunGemm& rerun) {
  const std::size_t m = rows_of_a(inputs);
  const std::size_t k = inputs.b.k;
  const std::size_t outputs = m * inputs.b.rows;
  const std::size_t wanted = std::max(kProbedOutputs, 3 * k / kBlockSize);
  std::deque<ProbeRun> runs;
  while (runs.size() < std::min(std::max(probe_runs(m, k), (wanted + outputs - 1) / outputs), kMostProbes)) {
    GemmInputs probe{.a = probe_values(m, k, runs.size()), .b = probe_operand(inputs.b, runs.size())};
    if (const auto& a = inputs.a_quantized) {
      probe.a_quantized =
          store(quantize(probe.a.view(), expectation.convention->rules), *a->data_layout, *a->scale_layout, kE8m0Bias);
    }
    std::optional<Matrix<Bf16>> c = rerun(probe);
    if (!c || c->rows() != m || c->cols() != inputs.b.rows) break;
    runs.push_back({std::move(probe), std::move(*c)});
  }
  return runs;
}

void judge(const GemmInputs& inputs, const GemmExpectation& expectation, const Hypothesis& expected, Trial& trial,
           GemmDiagnosis& result) {
  const Quantized b = inputs.b.plain();
  if (expectation.weight_only || expectation.f16_output) {
    result.expected = trial.product(expected);
    result.errors = trial.errors(expected, Leeway::worst);
  } else {
    const Quantized a =
        inputs.a_quantized ? inputs.a_quantized->plain() : quantize(inputs.a.view(), expectation.convention->rules);
    ExactProduct product = exact_gemm(a, b, {.bf16_partials = expectation.bf16_partials});
    result.errors = error_map(product, trial.c());
    result.expected = std::move(product.nearest);
  }
  result.as_expected = count_wrong(result.errors) == 0;
  result.summary = summarize_damage(result.errors, "output");
}

/// The conventions under which A is what the expected one makes it.
void name_conventions(const Hypothesis& expected, std::span<const Quantizer> quantizers, Trial& trial,
                      GemmDiagnosis& result) {
  Account same{{}, "the kernel does as expected"};
  for (const Quantizer& quantizer : quantizers) {
    if (expected.a_quantizer == nullptr || quantizer.convention == nullptr) continue;
    Hypothesis other = expected;
    other.a_quantizer = &quantizer;
    if (trial.operands().fingerprint(other) == trial.operands().fingerprint(expected)) {
      same.names.emplace_back(quantizer.convention->name);
    }
  }
  if (expected.a_unquantized) same.names.emplace_back(slip::kUnquantizedA);
  if (!same.names.empty()) result.causes.push_back(to_cause(same, reproduces_all(trial.size(), "output")));
}

/// Weights may come from any quantiser, so they are at fault only if they are further off than any of those leaves
/// them.
bool strays_from(MatrixView<float> original, const StoredMxfp4& quantized) {
  constexpr double kMostQuantizationError = 0.25;
  return !(relative_error(original, dequantize(quantized.plain()).view()) <= kMostQuantizationError);
}

/// An operand that is not what its values should become is the first fault, whatever the GEMM then makes of it.
void add_quantizer_stage(const char* name, MatrixView<float> values, const StoredMxfp4& quantized,
                         const Convention& convention, GemmDiagnosis& result) {
  if (quantized.plain() == quantize(values, convention.rules)) return;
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
      const Account first_names{first.names};
      const Account second_names{second.names};
      result.causes.push_back({together({&first_names, &second_names}).names, first.sentence + " " + second.sentence,
                               first.fix + " " + second.fix});
    }
  }
  if (!result.causes.empty()) return;
  if (!stage.causes.empty()) result.notes.push_back(stage.causes.front().sentence);
  if (!later.empty()) result.notes.push_back("Of the GEMM: " + later.front().sentence);
}

}  // namespace

GemmDiagnosis diagnose_gemm(const GemmInputs& inputs, MatrixView<Bf16> c, const GemmExpectation& expectation,
                            const RunGemm& rerun) {
  require_sizes(inputs, c, expectation);
  const std::vector<Quantizer> candidates = quantizers(*expectation.convention, "A");
  Hypothesis expected{.a_unquantized = expectation.weight_only};
  if (!expectation.weight_only && !inputs.a_quantized) expected.a_quantizer = candidates.data();

  if (expectation.f16_output) expected.rounding = Rounding::through_f16;

  GemmDiagnosis result;
  std::vector<Trial> trials;
  trials.emplace_back(inputs, c);
  judge(inputs, expectation, expected, trials.front(), result);
  if (result.as_expected) {
    name_conventions(expected, candidates, trials.front(), result);
    trace_nans(inputs, expected, trials.front(), result);
  } else {
    const std::deque<ProbeRun> probes = rerun ? run_probes(inputs, expectation, rerun) : std::deque<ProbeRun>();
    for (const ProbeRun& probe : probes) trials.emplace_back(probe.inputs, probe.c);
    FaultSearch search(inputs, expected, candidates, trials, result.errors);
    const Hypothesis found = search.run(result);
    trace_nans(inputs, found, trials.front(), result);
    draw_misreading(inputs, found, result);
  }
  weigh_noise(inputs, expected, trials.front(), result);
  const Convention& convention = *expectation.convention;
  if (inputs.a_quantized && inputs.a.size() > 0)
    add_quantizer_stage("A", inputs.a, *inputs.a_quantized, convention, result);
  if (inputs.b_original.size() > 0 && strays_from(inputs.b_original, inputs.b))
    add_quantizer_stage("B", inputs.b_original, inputs.b, convention, result);
  return result;
}

}  // namespace mxv::diagnose
