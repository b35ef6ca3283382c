#include <fmt/core.h>

#include "reference/float_environment.hpp"
#include "reference/moe/stages.hpp"
#include "support/error.hpp"
#include "support/memory.hpp"

namespace mxv::reference {
namespace {

void require_consistent(const MoeLayer& layer, const MoeRules& rules) {
  if (layer.x.size() == 0 || layer.ids.size() == 0 || layer.inter == 0) throw InputError("the layer is empty");
  if (layer.hidden() % kBlockSize != 0 || layer.inter % kBlockSize != 0) {
    throw InputError(
        fmt::format("hidden is {} and inter is {}, but both must be multiples of 32", layer.hidden(), layer.inter));
  }
  if (layer.ids.rows() != layer.x.rows() || layer.weights.rows() != layer.x.rows() ||
      layer.weights.cols() != layer.top_k()) {
    throw InputError(fmt::format("x has {} tokens, but topk_ids is {}x{} and topk_weights is {}x{}", layer.x.rows(),
                                 layer.ids.rows(), layer.ids.cols(), layer.weights.rows(), layer.weights.cols()));
  }
  for (std::size_t slot = 0; slot < layer.ids.size(); ++slot) {
    if (const std::int32_t id = layer.ids.data()[slot]; id >= 0 && static_cast<std::size_t>(id) >= layer.experts) {
      throw InputError(fmt::format("topk_ids[{}, {}] is {}, but there are only {} experts", slot / layer.top_k(),
                                   slot % layer.top_k(), id, layer.experts));
    }
  }
  if (rules.bf16_partials > kMostPartials) {
    throw InputError(
        fmt::format("{} partial sums in bf16 is past the limit of {}", rules.bf16_partials, kMostPartials));
  }
  require_memory(static_cast<double>(layer.ids.size()) *
                     static_cast<double>(layer.hidden() * sizeof(SumSpan) + 3 * layer.inter * sizeof(Span)),
                 fmt::format("a layer of {} tokens", layer.x.rows()));
}

MoeExpert checked_expert(const MoeLayer& layer, std::size_t index) {
  MoeExpert expert = layer.expert(index);
  const auto require = [](const char* name, QuantizedView weights, std::size_t biases, std::size_t rows,
                          std::size_t k) {
    require_consistent(weights, name);
    if (weights.rows() != rows || weights.k() != k) {
      throw InputError(fmt::format("{} is {}x{} for each expert, but the other operands make it {}x{}", name,
                                   weights.rows(), weights.k(), rows, k));
    }
    if (biases != 0 && biases != rows)
      throw InputError(fmt::format("the bias of {} has {} elements for each expert, not {}", name, biases, rows));
  };
  require("w13", expert.w13, expert.b13.size(), 2 * layer.inter, layer.hidden());
  require("w2", expert.w2, expert.b2.size(), layer.hidden(), layer.inter);
  return expert;
}

}  // namespace

MoeModel::MoeModel(const MoeLayer& layer, const MoeRules& rules) : layer_(layer), rules_(rules) {
  require_consistent(layer, rules);
  slots_of_expert_.resize(layer.experts);
  for (std::size_t slot = 0; slot < layer.ids.size(); ++slot) {
    if (const std::int32_t id = layer.ids.data()[slot]; id >= 0) slots_of_expert_[id].push_back(slot);
  }

  const DefaultFloatEnvironment environment;
  Matrix<Span> x(layer.x.rows(), layer.hidden());
  std::ranges::transform(layer.x.flat(), x.data(), [](float value) { return Span{value, value}; });
  for (std::size_t token = 0; token < x.rows(); ++token) moe::quantize_spans(x.row(token), rules.x);
  gate_up_ = Matrix<Span>(layer.ids.size(), 2 * layer.inter);
  for (std::size_t index = 0; index < layer.experts; ++index) {
    const std::vector<std::size_t>& slots = slots_of_expert_[index];
    if (slots.empty()) continue;
    std::vector<std::size_t> tokens(slots.size());
    std::ranges::transform(slots, tokens.begin(), [&](std::size_t slot) { return slot / layer.top_k(); });
    const MoeExpert expert = checked_expert(layer, index);
    moe::project(x, tokens, expert.w13, expert.b13, [&](std::size_t i, std::size_t col, const SumSpan& sum) {
      gate_up_(slots[i], col) = sum.magnitude < moe::kNearOverflow ? sum.value : Span{NAN, NAN};
    });
  }
}

Matrix<Span> MoeModel::h(HRounding rounding) const {
  const DefaultFloatEnvironment environment;
  const bool halves = rules_.gate_up == GateUp::halves;
  Matrix<Span> result(gate_up_.rows(), layer_.inter);
  for (std::size_t slot = 0; slot < result.rows(); ++slot) {
    const double weight = rules_.weighted == Weighted::h ? layer_.weights.data()[slot] : 1;
    for (std::size_t i = 0; i < layer_.inter; ++i) {
      result(slot, i) =
          moe::activate(gate_up_(slot, halves ? i : 2 * i), gate_up_(slot, halves ? layer_.inter + i : 2 * i + 1),
                        weight, rules_.activation, rounding);
    }
  }
  return result;
}

const Matrix<SumSpan>& MoeModel::expert_outputs(HRounding rounding) {
  if (rounding_of_outputs_ == rounding) return outputs_;
  const DefaultFloatEnvironment environment;
  Matrix<Span> quantized = h(rounding);
  for (std::size_t slot = 0; slot < quantized.rows(); ++slot) moe::quantize_spans(quantized.row(slot), rules_.h);
  if (outputs_.size() == 0) outputs_ = Matrix<SumSpan>(quantized.rows(), layer_.hidden());
  for (std::size_t index = 0; index < layer_.experts; ++index) {
    const std::vector<std::size_t>& slots = slots_of_expert_[index];
    if (slots.empty()) continue;
    const MoeExpert expert = layer_.expert(index);
    moe::project(quantized, slots, expert.w2, expert.b2,
                 [&](std::size_t i, std::size_t col, const SumSpan& sum) { outputs_(slots[i], col) = sum; });
  }
  rounding_of_outputs_ = rounding;
  return outputs_;
}

Product<float> MoeModel::bounds(MoeReading reading) {
  const Matrix<SumSpan>& outputs = expert_outputs(reading.h);
  const DefaultFloatEnvironment environment;
  const std::size_t m = layer_.x.rows();
  const std::size_t hidden = layer_.hidden();
  const std::size_t top_k = layer_.top_k();
  Product<float> y{{m, hidden}, {m, hidden}, {m, hidden}, {m, hidden}};
  std::vector<moe::WeightedOutput> slots;
  for (std::size_t token = 0; token < m; ++token) {
    for (std::size_t col = 0; col < hidden; ++col) {
      slots.clear();
      for (std::size_t slot = 0; slot < top_k; ++slot) {
        if (layer_.ids(token, slot) < 0) continue;
        slots.push_back(
            {&outputs(token * top_k + slot, col), rules_.weighted == Weighted::h ? 1 : layer_.weights(token, slot)});
      }
      const Interval<float> allowed = moe::add_slots(slots, reading.sum, rules_, top_k);
      y.nearest(token, col) = allowed.nearest;
      y.lowest(token, col) = allowed.lowest;
      y.highest(token, col) = allowed.highest;
      y.demand(token, col) = allowed.demand;
    }
  }
  return y;
}

MoeJudgement judge_moe(MoeModel& model, MatrixView<float> y) {
  std::optional<MoeJudgement> best;
  for (const MoeReading reading : moe_readings()) {
    Product<float> expected = model.bounds(reading);
    ProductJudgement<float> judgement = judge(expected, y);
    if (!best || judgement.wrong < best->wrong) best = {std::move(judgement), reading, std::move(expected)};
    if (best->passed()) break;
  }
  return std::move(*best);
}

}  // namespace mxv::reference
