// A token's output is a weighted sum of a few long vectors, so least squares tells how much of each it holds. Each
// amount is then snapped to one that a fault would give. The caller checks the result against every output.
#include <fmt/core.h>

#include <Eigen/Cholesky>
#include <algorithm>
#include <map>
#include <numeric>

#include "diagnose/detail/moe/faults.hpp"
#include "diagnose/wording.hpp"

namespace mxv::diagnose {
namespace {

using namespace reference;

/// Another reading moves a few codes of h, and so leaves some of the output unexplained.
constexpr double kMostResidual = 0.15;
/// Multiplications that may be spent on experts that a token is not routed to.
constexpr double kSearchBudget = 4e9;

enum class Change { none, dropped, doubled, weight_missing, weight_twice, wrong_weight, wrong_expert };

struct Slot {
  std::size_t token;
  std::size_t slot;
  Change change;
  std::int32_t expert;
  float weight;
};

struct Fit {
  std::vector<Eigen::Index> experts;  ///< Columns of the outputs.
  Eigen::VectorXd amounts;
  Eigen::VectorXd residual;
};

Fit fit_with(const Eigen::MatrixXd& outputs, std::vector<Eigen::Index> experts, const Eigen::VectorXd& y) {
  const Eigen::MatrixXd chosen = outputs(Eigen::all, experts);
  Eigen::VectorXd amounts = chosen.transpose().lazyProduct(chosen).eval().ldlt().solve(chosen.transpose() * y);
  Eigen::VectorXd residual = y - chosen * amounts;
  return {std::move(experts), std::move(amounts), std::move(residual)};
}

Eigen::MatrixXd outputs_of(MoeModel& model, HRounding rounding) {
  const Matrix<SumSpan>& spans = model.expert_outputs(rounding);
  Eigen::MatrixXd outputs(spans.cols(), spans.rows());
  std::ranges::transform(spans.flat(), outputs.data(), [](const SumSpan& sum) { return sum.value.middle(); });
  return outputs;
}

class RoutingFitter {
 public:
  RoutingFitter(const MoeInputs& inputs, const MoeRules& rules) : inputs_(inputs), rules_(rules) {}

  /// False if the token is no weighted sum of experts' outputs.
  bool add(std::size_t token, std::span<const float> output) {
    const Eigen::VectorXd y = Eigen::Map<const Eigen::VectorXf>(output.data(), std::ssize(output)).cast<double>();
    if (!y.allFinite()) return false;
    MoeInputs one = only_token(inputs_, token);
    const std::size_t top_k = one.ids.size();
    std::vector<Eigen::Index> own(top_k);
    std::iota(own.begin(), own.end(), 0);
    const MoeLayer layer = layer_of(one);
    MoeModel model(layer, rules_);
    std::optional<Fit> best;
    HRounding rounding = HRounding::h;
    for (const MoeReading reading : moe_readings()) {
      if (reading.sum != SumRounding::none) continue;
      Fit fit = fit_with(outputs_of(model, reading.h), own, y);
      if (!best || fit.residual.norm() < best->residual.norm())
        std::tie(best, rounding) = std::pair(std::move(fit), reading.h);
    }
    std::vector<std::int32_t> ids(one.ids.data(), one.ids.data() + top_k);
    if (!is_close(*best, y) && !add_strangers(one, rounding, y, ids, *best)) return false;
    snap(token, ids, *best);
    return true;
  }

  const std::vector<Slot>& slots() const { return slots_; }

 private:
  static bool is_close(const Fit& fit, const Eigen::VectorXd& y) {
    return fit.residual.norm() <= kMostResidual * y.norm();
  }

  /// Adds the other expert that explains most of what is left, until little is.
  bool add_strangers(MoeInputs one, HRounding rounding, const Eigen::VectorXd& y, std::vector<std::int32_t>& ids,
                     Fit& fit) {
    const std::size_t top_k = ids.size();
    spent_ += 3.0 * static_cast<double>(one.experts * one.x.cols() * one.w2(0).k);
    if (spent_ > kSearchBudget) return false;
    for (std::int32_t expert = 0; static_cast<std::size_t>(expert) < one.experts; ++expert) {
      if (std::ranges::count(one.ids.flat(), expert) == 0) ids.push_back(expert);
    }
    one.ids = Matrix(MatrixView(ids.data(), 1, ids.size()));
    one.weights = Matrix<float>(1, ids.size(), 1);
    const MoeLayer layer = layer_of(one);
    MoeModel model(layer, rules_);
    const Eigen::MatrixXd outputs = outputs_of(model, rounding);
    while (fit.experts.size() < std::min(2 * top_k, ids.size()) && !is_close(fit, y)) {
      Eigen::Index likeliest = 0;
      (outputs.colwise().normalized().transpose() * fit.residual).cwiseAbs().maxCoeff(&likeliest);
      fit.experts.push_back(likeliest);
      fit = fit_with(outputs, fit.experts, y);
    }
    return is_close(fit, y);
  }

  void snap(std::size_t token, const std::vector<std::int32_t>& ids, const Fit& fit) {
    const std::span<const float> weights = inputs_.weights.row(token);
    const std::size_t first = slots_.size();
    for (std::size_t slot = 0; slot < weights.size(); ++slot) {
      const float weight = weights[slot];
      std::vector<std::pair<float, Change>> choices{{weight, Change::none},
                                                    {0, Change::dropped},
                                                    {2 * weight, Change::doubled},
                                                    {1, Change::weight_missing},
                                                    {weight * weight, Change::weight_twice}};
      for (const float other : weights) choices.emplace_back(other, Change::wrong_weight);
      const double amount = fit.amounts[static_cast<Eigen::Index>(slot)];
      const auto [nearest, change] =
          std::ranges::min(choices, {}, [&](const auto& each) { return std::abs(each.first - amount); });
      slots_.push_back({token, slot, ids[slot] < 0 ? Change::none : change, ids[slot], nearest});
    }
    for (std::size_t index = weights.size(); index < fit.experts.size(); ++index) {
      const auto distance = [&](const Slot& slot) {
        return slot.change == Change::dropped
                   ? std::abs(weights[slot.slot] - fit.amounts[static_cast<Eigen::Index>(index)])
                   : HUGE_VAL;
      };
      Slot& replaced = *std::ranges::min_element(std::span(slots_).subspan(first), {}, distance);
      if (replaced.change == Change::dropped)
        replaced = {token, replaced.slot, Change::wrong_expert, ids[fit.experts[index]], weights[replaced.slot]};
    }
  }

  const MoeInputs& inputs_;
  const MoeRules& rules_;
  std::vector<Slot> slots_;
  double spent_ = 0;
};

/// What the changed slots have in common, if that sets them apart from all that matter.
std::string name_slots(const MoeInputs& inputs, const std::vector<Slot>& changed) {
  const Slot& first = changed.front();
  const auto is_all_where = [&](auto holds) {
    std::size_t count = 0;
    for (std::size_t token = 0; token < inputs.ids.rows(); ++token) {
      for (std::size_t slot = 0; slot < inputs.ids.cols(); ++slot)
        count += inputs.ids(token, slot) >= 0 && inputs.weights(token, slot) != 0 && holds(token, slot) ? 1 : 0;
    }
    return count == changed.size() &&
           std::ranges::all_of(changed, [&](const Slot& each) { return holds(each.token, each.slot); });
  };
  const std::int32_t expert = inputs.ids(first.token, first.slot);
  const auto earlier_in_expert = [&](std::size_t token, std::size_t slot) {
    return std::ranges::count(inputs.ids.flat().first(token * inputs.ids.cols() + slot), inputs.ids(token, slot));
  };
  std::string one = fmt::format("slot {} of token {} (expert {})", first.slot, first.token, expert);
  if (changed.size() == 1) return one;
  if (is_all_where([](std::size_t, std::size_t) { return true; })) return "every slot";
  if (is_all_where([&](std::size_t, std::size_t slot) { return slot == first.slot; }))
    return fmt::format("slot {} of every token", first.slot);
  if (is_all_where([&](std::size_t token, std::size_t slot) { return inputs.ids(token, slot) == expert; }))
    return fmt::format("every slot of expert {}", expert);
  if (const auto tile = earlier_in_expert(first.token, first.slot);
      is_all_where([&](std::size_t token, std::size_t slot) { return earlier_in_expert(token, slot) >= tile; }))
    return fmt::format("every slot of an expert after its first {}", tile);
  return fmt::format("{}, such as {},", counted(changed.size(), "slot"), one);
}

Description describe(const MoeInputs& inputs, Change change, const std::vector<Slot>& changed) {
  const std::string which = name_slots(inputs, changed);
  switch (change) {
    case Change::dropped:
      return {{"slot-dropped"},
              fmt::format("it leaves {} out of the sum", which),
              "Look at the sort, at the bounds of its tiles, and at the loop over slots."};
    case Change::doubled:
      return {{"slot-doubled"},
              fmt::format("it adds {} twice", which),
              "Look at what fills the spare rows of a tile, and at the loop over slots."};
    case Change::weight_missing:
      return {{"weight-missing"}, fmt::format("it gives {} no routing weight", which)};
    case Change::weight_twice:
      return {{"weight-twice"}, fmt::format("it gives {} its routing weight twice", which)};
    case Change::wrong_weight:
      return {{"wrong-weight"}, fmt::format("it gives {} the routing weight of another slot", which)};
    default:
      return {{"wrong-expert"},
              fmt::format("it sends {} to the wrong expert, the first to expert {}", which, changed.front().expert)};
  }
}

}  // namespace

std::optional<MoeFault> fit_routing(const MoeInputs& inputs, const MoeRules& rules, MatrixView<float> y,
                                    const std::vector<std::size_t>& wrong_tokens) {
  if (rules.weighted != Weighted::output) return std::nullopt;
  RoutingFitter fitter(inputs, rules);
  for (const std::size_t token : wrong_tokens) {
    if (!fitter.add(token, y.row(token))) return std::nullopt;
  }
  std::map<Change, std::vector<Slot>> by_change;
  for (const Slot& slot : fitter.slots()) {
    if (slot.change != Change::none) by_change[slot.change].push_back(slot);
  }
  if (by_change.empty() || by_change.size() > 2) return std::nullopt;
  const Description first = describe(inputs, by_change.begin()->first, by_change.begin()->second);
  const Description last = describe(inputs, by_change.rbegin()->first, by_change.rbegin()->second);
  return MoeFault{by_change.size() == 1 ? first : together({&first, &last}),
                  [slots = fitter.slots()](MoeInputs& changed, MoeRules&) {
                    for (const Slot& slot : slots) {
                      changed.ids(slot.token, slot.slot) = slot.expert;
                      changed.weights(slot.token, slot.slot) = slot.weight;
                    }
                  }};
}

}  // namespace mxv::diagnose
