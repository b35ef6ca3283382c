#include "check/causes.hpp"

#include <algorithm>

#include "diagnose/gemm.hpp"
#include "diagnose/quant.hpp"

namespace mxv::check {
namespace {

using diagnose::StoredMatrix;
using fixtures::Problem;
using reference::Bf16;
using reference::Matrix;
using reference::MatrixView;

/// The largest of the ten shapes takes a few seconds, and the time grows with the work.
constexpr double kMostWork = 2e9;

Matrix<float> as_floats(MatrixView<Bf16> values) {
  auto floats = Matrix<float>::uninitialized(values.rows(), values.cols());
  std::ranges::transform(values.flat(), floats.data(), [](Bf16 value) { return reference::to_float(value); });
  return floats;
}

Matrix<Bf16> rounded(MatrixView<float> floats) {
  auto values = Matrix<Bf16>::uninitialized(floats.rows(), floats.cols());
  std::ranges::transform(floats.flat(), values.data(), [](float value) { return reference::to_bf16(value); });
  return values;
}

StoredMatrix stored(const Matrix<std::uint8_t>& data, const Matrix<std::uint8_t>& scale, std::size_t rows,
                    const fixtures::Recipe& recipe, std::string_view data_layout) {
  return {rows,
          recipe.shape.k,
          {data.flat().begin(), data.flat().end()},
          {scale.flat().begin(), scale.flat().end()},
          &reference::find_layout(data_layout),
          &reference::find_layout(recipe.scale_layout)};
}

/// Puts the probe's own bytes in place, padding and all.
void overwrite(Matrix<std::uint8_t>& bytes, const std::vector<std::uint8_t>& probe) {
  if (bytes.size() == probe.size()) std::ranges::copy(probe, bytes.data());
}

Problem problem_from(const diagnose::GemmInputs& probe, const Problem& original) {
  Problem problem =
      fixtures::make_problem(original.recipe, probe.a.size() > 0 ? rounded(probe.a) : original.a, probe.b.plain());
  overwrite(problem.b_scale_sh, probe.b.scale);
  if (probe.a_quantized) {
    problem.a_q = probe.a_quantized->plain();
    overwrite(problem.a_scale_sh, probe.a_quantized->scale);
  }
  return problem;
}

diagnose::Diagnosis diagnose_product(Session& session, Entry entry, const Evidence& evidence) {
  const Problem& problem = *evidence.expected->problem;
  const fixtures::Recipe& recipe = problem.recipe;
  diagnose::GemmInputs inputs{
      .b = stored(problem.b_shuffle, problem.b_scale_sh, recipe.shape.n, recipe, recipe.weight_layout)};
  if (entry == Entry::gemm) {
    inputs.a = as_floats(problem.a);
  } else {
    inputs.a_quantized = stored(problem.a_q.data, problem.a_scale_sh, recipe.shape.m, recipe, reference::kRowMajor);
  }
  const auto rerun = [&](const diagnose::GemmInputs& probe) -> std::optional<Matrix<Bf16>> {
    const CallResult result = session.run(entry, problem_from(probe, problem));
    if (result.outputs.empty()) return std::nullopt;
    return Matrix<Bf16>(as_bf16(result.outputs[0]));
  };
  return diagnose::diagnose_gemm(inputs, as_bf16(evidence.outputs[0]), {&reference::find_convention(recipe.convention)},
                                 rerun);
}

diagnose::Diagnosis diagnose_quantizer(Session& session, const Evidence& evidence) {
  const Problem& problem = *evidence.expected->problem;
  const fixtures::Recipe& recipe = problem.recipe;
  const auto quantized = [&](const std::vector<Output>& outputs) {
    return stored(outputs[0].bytes, outputs[1].bytes, recipe.shape.m, recipe, reference::kRowMajor);
  };
  const auto rerun = [&](MatrixView<float> probe) -> std::optional<StoredMatrix> {
    const CallResult result = session.run(Entry::quant, fixtures::make_problem(recipe, rounded(probe), problem.b_q));
    if (result.outputs.empty()) return std::nullopt;
    return quantized(result.outputs);
  };
  return diagnose::diagnose_quant(as_floats(problem.a), quantized(evidence.outputs),
                                  reference::find_convention(recipe.convention), rerun);
}

}  // namespace

void name_cause(Session& session, Fault& fault) {
  if (fault.finding.kind != FindingKind::mismatch || !fault.evidence) return;
  const Case& test = fault.reproduction->test;
  if (test.stretched_to || work_of(test.shape) > kMostWork) return;
  // A's scales may be padded beyond what their layout takes, and then diagnosis cannot read them.
  const fixtures::Recipe& recipe = fault.evidence->expected->problem->recipe;
  const reference::Extent a_scales{recipe.shape.m, recipe.shape.k / reference::kBlockSize};
  if (test.entry != Entry::gemm && !reference::fits(reference::find_layout(recipe.scale_layout), a_scales)) return;
  fault.diagnosis = test.entry == Entry::quant ? diagnose_quantizer(session, *fault.evidence)
                                               : diagnose_product(session, test.entry, *fault.evidence);
}

}  // namespace mxv::check
