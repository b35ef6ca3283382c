#include "diagnose/moe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "diagnose/detail/moe/faults.hpp"
#include "diagnose/gemm.hpp"
#include "diagnose/wording.hpp"
#include "support/error.hpp"

namespace mxv::diagnose {
namespace {

using namespace reference;

/// Readings differ by a few codes of h, which moves an output by far less than this.
constexpr double kFarthestReading = 0.3;

bool is_far(const Product<float>& expected, MatrixView<float> y) {
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < y.size(); ++i) {
    error += std::pow(double{y.data()[i]} - expected.nearest.data()[i], 2);
    size += std::pow(double{y.data()[i]}, 2);
  }
  return error > kFarthestReading * kFarthestReading * size;
}

/// A fault that makes outputs NaN where the kernel's are numbers, or that excuses them, explains nothing.
bool explains(MoeInputs inputs, MoeRules rules, const MoeFault& fault, MatrixView<float> y, std::size_t excused) {
  fault.apply(inputs, rules);
  const MoeLayer layer = layer_of(inputs);
  MoeModel model(layer, rules);
  const Product<float> first = model.bounds({});
  std::size_t unexplained = 0;
  for (std::size_t i = 0; i < y.size(); ++i)
    unexplained += first.demand.data()[i] == Demand::unspecified && std::isfinite(y.data()[i]) ? 1 : 0;
  if (unexplained > excused || is_far(first, y)) return false;
  const MoeJudgement judgement = judge_moe(model, y);
  return judgement.passed() && (y.rows() == 1 || judgement.excused < judgement.outputs);
}

std::vector<std::size_t> tokens_with_errors(const ErrorMap& errors) {
  std::vector<std::size_t> tokens;
  for (std::size_t token = 0; token < errors.rows(); ++token) {
    if (std::ranges::any_of(errors.row(token), [](Cell cell) { return cell != Cell::right; })) tokens.push_back(token);
  }
  return tokens;
}

void search_faults(const MoeInputs& inputs, const MoeRules& rules, MatrixView<float> y, std::size_t excused,
                   MoeDiagnosis& result) {
  const std::vector<std::size_t> wrong_tokens = tokens_with_errors(result.errors);
  const auto is_finite = [&](std::size_t token) {
    return std::ranges::all_of(y.row(token), [](float value) { return std::isfinite(value); });
  };
  const auto sample = std::ranges::find_if(wrong_tokens, is_finite);
  // Many faults give NaN, so NaN alone names none.
  if (sample == wrong_tokens.end()) return;
  const MoeInputs one_token = only_token(inputs, *sample);
  const auto try_fault = [&](const MoeFault& fault, bool sample_first) {
    if (!result.causes.empty()) return;
    if (sample_first && !explains(one_token, rules, fault, y.row_range(*sample, 1), 0)) return;
    if (explains(inputs, rules, fault, y, excused))
      result.causes.push_back(to_cause(fault.description, reproduces_all(y.size(), "output")));
  };

  // A fit can say which slots went to a wrong expert, but the list may have the rule behind that.
  const std::optional<MoeFault> routing = fit_routing(inputs, rules, y, wrong_tokens);
  if (routing && routing->description.names[0] != "wrong-expert") try_fault(*routing, false);
  for (const MoeFault& fault : moe_faults(inputs, rules)) try_fault(fault, true);
  if (routing) try_fault(*routing, false);

  // A looser contract hides small faults, so it comes last.
  const std::size_t top_k = inputs.ids.cols();
  for (const std::size_t partials : {top_k, top_k * std::min<std::size_t>(inputs.w2(0).k / kBlockSize, 4)}) {
    if (!result.causes.empty() || partials <= std::max(rules.bf16_partials, 1U)) continue;
    try_fault({{{fault_name::kBf16Partials},
                "it is as far off as adding the slots in bf16 can make it",
                fmt::format("Add them in float32; or if bf16 atomics are meant, pass --bf16-partials {}.", partials)},
               [=](MoeInputs&, MoeRules& looser) { looser.bf16_partials = static_cast<unsigned>(partials); }},
              true);
  }
}

/// The one slot that makes up a token, if its weight is a power of two: then y is a plain product.
std::optional<std::size_t> sole_slot(const MoeInputs& inputs, std::size_t token) {
  std::optional<std::size_t> found;
  for (std::size_t slot = 0; slot < inputs.ids.cols(); ++slot) {
    const float weight = inputs.weights(token, slot);
    if (inputs.ids(token, slot) < 0 || weight == 0) continue;
    if (found || !std::isnormal(weight) || std::abs(weight) != std::exp2(std::ilogb(weight))) return std::nullopt;
    found = slot;
  }
  return found;
}

/// Gives the GEMM's diagnosis the second product of one expert, for the tokens whose output is only that.
void diagnose_down_projection(const MoeInputs& inputs, const MoeRules& rules, MatrixView<float> y,
                              MoeDiagnosis& result) {
  const MoeLayer layer = layer_of(inputs);
  MoeModel model(layer, rules);
  const MoeJudgement judgement = judge_moe(model, y);
  const std::vector<std::size_t> wrong_tokens = tokens_with_errors(error_map(judgement.expected, y));
  const auto first =
      std::ranges::find_if(wrong_tokens, [&](std::size_t token) { return sole_slot(inputs, token).has_value(); });
  const auto convention = std::ranges::find(conventions(), rules.h.rules, &Convention::rules);
  if (first == wrong_tokens.end() || rules.weighted != Weighted::output || convention == conventions().end()) return;
  const std::int32_t expert = inputs.ids(*first, *sole_slot(inputs, *first));
  std::vector<std::pair<std::size_t, std::size_t>> slots;
  for (std::size_t token = 0; token < y.rows(); ++token) {
    if (const auto slot = sole_slot(inputs, token); slot && inputs.ids(token, *slot) == expert)
      slots.emplace_back(token, *slot);
  }

  for (const HRounding rounding : {HRounding::h, HRounding::none, HRounding::gate_up_h}) {
    const Matrix<Span> h = model.h(rounding);
    GemmInputs gemm{.a = {slots.size(), layer.inter}, .b = inputs.w2(expert), .bias = layer.expert(expert).b2};
    Matrix<float> c(slots.size(), y.cols());
    for (std::size_t row = 0; row < slots.size(); ++row) {
      const auto [token, slot] = slots[row];
      std::ranges::transform(h.row(token * layer.top_k() + slot), &gemm.a(row, 0), [&](Span value) {
        return round_to(rounding == HRounding::none ? kF32 : kBf16, value.middle());
      });
      std::ranges::transform(y.row(token), &c(row, 0),
                             [weight = inputs.weights(token, slot)](float value) { return value / weight; });
    }
    const GemmDiagnosis product =
        diagnose_gemm(gemm, c.view(), {.convention = &*convention, .a_format = rules.h.format, .output = rules.output});
    if (!product.cause()) continue;
    result.causes = product.causes;
    for (Cause& cause : result.causes)
      cause.sentence.insert(
          0, fmt::format("The fault shows in expert {}'s second product, where A is h and B is w2. ", expert));
    return;
  }
}

/// With every other weight at zero, the output is one expert's alone.
void probe_one_slot(const MoeInputs& inputs, const MoeRules& rules, const RunMoe& rerun, MoeDiagnosis& result) {
  constexpr std::size_t kMostProbes = 3;
  for (std::size_t slot = 0; slot < std::min(inputs.ids.cols(), kMostProbes) && result.causes.empty(); ++slot) {
    MoeInputs probe = inputs;
    probe.weights = Matrix<float>(inputs.ids.rows(), inputs.ids.cols());
    for (std::size_t token = 0; token < probe.weights.rows(); ++token) probe.weights(token, slot) = 1;
    const std::optional<Matrix<float>> y = rerun(probe.weights);
    if (!y || y->rows() != inputs.x.rows() || y->cols() != inputs.x.cols()) return;
    diagnose_down_projection(probe, rules, *y, result);
  }
}

void note_suspect_expert(const MoeInputs& inputs, MoeDiagnosis& result) {
  const std::vector<std::size_t> wrong_tokens = tokens_with_errors(result.errors);
  if (wrong_tokens.size() == inputs.ids.rows()) return;
  std::vector<std::string> suspects;
  for (const std::int32_t expert : inputs.ids.row(wrong_tokens.front())) {
    std::vector<std::size_t> tokens;
    for (std::size_t token = 0; token < inputs.ids.rows(); ++token) {
      const auto ids = inputs.ids.row(token);
      const auto slot = std::ranges::find(ids, expert);
      if (slot != ids.end() && inputs.weights(token, slot - ids.begin()) != 0) tokens.push_back(token);
    }
    if (expert >= 0 && tokens == wrong_tokens) suspects.push_back(std::to_string(expert));
  }
  if (!suspects.empty()) {
    result.notes.push_back(
        fmt::format("The wrong tokens are exactly those that are routed to expert {}.", joined(suspects, " or ")));
  }
}

}  // namespace

MoeLayer layer_of(const MoeInputs& inputs) {
  if (inputs.experts == 0) throw InputError("the layer has no experts");
  for (const Matrix<float>* bias : {&inputs.b13, &inputs.b2}) {
    if (bias->size() != 0 && bias->rows() != inputs.experts)
      throw InputError(fmt::format("a bias has {} rows, but there are {} experts", bias->rows(), inputs.experts));
  }
  return {inputs.x, inputs.ids, inputs.weights, inputs.w2(0).k, inputs.experts, [&inputs](std::size_t index) {
            const auto row = [&](const Matrix<float>& bias) {
              return bias.size() == 0 ? std::vector<float>()
                                      : std::vector(bias.row(index).begin(), bias.row(index).end());
            };
            return MoeExpert{inputs.w13(index).plain(), inputs.w2(index).plain(), row(inputs.b13), row(inputs.b2)};
          }};
}

MoeDiagnosis diagnose_moe(const MoeInputs& inputs, MatrixView<float> y, const MoeRules& rules, const RunMoe& rerun) {
  if (y.rows() != inputs.x.rows() || y.cols() != inputs.x.cols())
    throw InputError(fmt::format("y is {}x{}, but x is {}x{}", y.rows(), y.cols(), inputs.x.rows(), inputs.x.cols()));
  const MoeLayer layer = layer_of(inputs);
  MoeModel model(layer, rules);
  const MoeJudgement judgement = judge_moe(model, y);
  if (judgement.excused == judgement.outputs)
    throw InputError("no output can be judged: every token meets NaN, Inf or an overflow. Are the layouts right?");

  MoeDiagnosis result;
  result.as_expected = judgement.passed();
  result.errors = error_map(judgement.expected, y);
  result.summary = summarize_damage(result.errors, "output");
  result.exact_share = judgement.exact_share();
  result.expected = Matrix<Bf16>::uninitialized(y.rows(), y.cols());
  std::ranges::transform(judgement.expected.nearest.flat(), result.expected.data(),
                         [](float value) { return to_bf16(value); });
  if (judgement.excused != 0)
    result.notes.push_back(
        fmt::format("{} met NaN, Inf or an overflow, and went unjudged.", counted(judgement.excused, "output")));
  if (result.as_expected) {
    result.reading = describe(judgement.reading);
    result.summary += fmt::format(" The kernel {}; {} of the outputs had a single allowed value.", result.reading,
                                  percent(result.exact_share));
    return result;
  }
  search_faults(inputs, rules, y, judgement.excused, result);
  if (result.causes.empty()) diagnose_down_projection(inputs, rules, y, result);
  if (result.causes.empty() && rerun) probe_one_slot(inputs, rules, rerun, result);
  if (result.causes.empty()) note_suspect_expert(inputs, result);
  return result;
}

}  // namespace mxv::diagnose
