#include "diagnose/gemm/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <set>

#include "diagnose/arrangement/candidates.hpp"
#include "diagnose/gemm/faults.hpp"
#include "diagnose/gemm/splits.hpp"
#include "diagnose/scatter.hpp"
#include "diagnose/wording.hpp"

namespace mxv::diagnose {
namespace {

constexpr std::size_t kScreenedOutputs = 32;
constexpr std::size_t kMostPlacesSearched = 4096;
constexpr std::size_t kClosestTried = 3;
/// There are fewer than 2^11 faults, so one has to account for 12 bits, and a pair for 24, to be more than chance.
constexpr double kBitsPerCost = 6;
constexpr double kPartialFitBits = 64;
/// The most that a single fault costs, and a pair.
constexpr int kSingleCost = 2 * kFaultCost - 1;
constexpr int kPairCost = 2 * kSingleCost;

/// How unlikely it is to hit `actual` by chance, knowing how far it lies from `expected`.
double surprise_bits(double actual, double expected) {
  const double steps = std::abs(actual - expected) / std::ldexp(1.0, std::ilogb(actual) - 7);
  return steps < 128 ? std::log2(1 + 2 * steps) : 8;
}

class Correlation {
 public:
  void add(double x, double y) {
    xy_ += x * y;
    xx_ += x * x;
    yy_ += y * y;
  }

  /// From 0 to 1, whatever the sign.
  double strength() const { return std::isnormal(xx_ * yy_) ? std::abs(xy_) / std::sqrt(xx_ * yy_) : 0; }

 private:
  double xy_ = 0;
  double xx_ = 0;
  double yy_ = 0;
};

int cost_of(const std::vector<const Fault*>& faults) {
  return std::accumulate(faults.begin(), faults.end(), 0,
                         [](int sum, const Fault* fault) { return sum + fault->cost; });
}

Account account_of(const std::vector<const Fault*>& faults) {
  std::vector<const Account*> parts;
  parts.reserve(faults.size());
  for (const Fault* fault : faults) parts.push_back(&fault->account);
  return together(parts);
}

}  // namespace

FaultSearch::FaultSearch(const GemmInputs& inputs, const Hypothesis& expected, std::span<const Quantizer> quantizers,
                         std::span<Trial> trials, const ErrorMap& errors)
    : inputs_(inputs), expected_(expected), trials_(trials) {
  choose_screen(errors);
  if (wrong_.empty()) return;
  for (Fault& fault : known_faults(inputs, expected, quantizers)) faults_.push_back(std::move(fault));
  const std::size_t blocks = trials.front().blocks();
  if (trials.size() * trials.front().size() >= 3 * blocks + 8) return;
  for (Fault& fault : range_faults(blocks)) faults_.push_back(std::move(fault));
}

void FaultSearch::choose_screen(const ErrorMap& errors) {
  // NaNs, repeated values and values near zero are no evidence, since many faults give them.
  std::set<float> seen;
  Scatter scatter(errors.size());
  for (std::size_t step = 0; step < errors.size() && evidence_bits_ < 1024; ++step) {
    const std::size_t index = scatter.next();
    for (Trial& trial : trials_) {
      const Output output{&trial, index};
      const bool suspect = &trial == trials_.data() ? errors.data()[index] != Cell::right : step < kMostPlacesSearched;
      if (!suspect || !is_telling(output.actual()) || seen.contains(output.actual())) continue;
      if (output.reproduced_by(expected_)) continue;
      seen.insert(output.actual());
      evidence_bits_ += surprise_bits(output.actual(), round_to_bf16(accumulate(expected_, output.terms(expected_))));
      if (wrong_.size() < kScreenedOutputs) wrong_.push_back(output);
    }
  }
  screen_ = wrong_;
  for (const Output& output : scattered_outputs(trials_, kScreenedOutputs)) screen_.push_back(output);
}

Hypothesis FaultSearch::with(const Faults& faults) const {
  Hypothesis hypothesis = expected_;
  for (const Fault* fault : faults) fault->plant(hypothesis);
  return hypothesis;
}

bool FaultSearch::passes_screen(const Hypothesis& hypothesis) const {
  return std::ranges::all_of(screen_, [&](const Output& output) { return output.reproduced_by(hypothesis); });
}

std::uint64_t FaultSearch::effect_of(const Hypothesis& hypothesis) {
  std::uint64_t effect = mixed(std::bit_cast<std::uint64_t>(hypothesis.factor.value), hypothesis.factor.after_rounding);
  effect = mixed(effect, 2 * static_cast<std::uint64_t>(hypothesis.rounding) + (hypothesis.c_transposed ? 1 : 0));
  effect = mixed(effect, reinterpret_cast<std::uintptr_t>(hypothesis.split));
  if (hypothesis.block_weights != nullptr) effect = mixed(effect, hash_of(*hypothesis.block_weights));
  for (Trial& trial : trials_) effect = mixed(effect, trial.operands().fingerprint(hypothesis));
  return effect;
}

void FaultSearch::try_faults(const Faults& faults) {
  if (passes_screen(with(faults))) survivors_.push_back(faults);
}

void FaultSearch::try_with_factor(Faults faults) {
  std::optional<Fault> factor = fit_factor(with(faults), screen_, trials_);
  if (!factor) return;
  faults.push_back(&further_.emplace_back(std::move(*factor)));
  try_faults(faults);
}

void FaultSearch::try_singles(std::size_t first) {
  for (std::size_t index = first; index < faults_.size(); ++index) try_faults({&faults_[index]});
}

void FaultSearch::try_pairs() {
  for (Fault& fault : misreadings(inputs_, expected_, 2)) try_faults({&further_.emplace_back(std::move(fault))});
  Faults pair(2);
  for (auto first = faults_.begin(); first != faults_.end(); ++first) {
    if (first->cost > kSingleCost) continue;
    if ((first->parts & part::kFactor) == 0) try_with_factor({&*first});
    for (auto second = first + 1; second != faults_.end(); ++second) {
      if (second->cost > kSingleCost || (first->parts & second->parts) != 0) continue;
      pair = {&*first, &*second};
      try_faults(pair);
    }
  }
}

void FaultSearch::add_weight_faults(const Hypothesis& hypothesis) {
  const std::optional<BlockFit> fit = fit_blocks(hypothesis, trials_);
  if (!fit) return;
  if (!block_fit_) block_fit_ = fit;
  for (Fault& fault : weight_faults(*fit)) {
    const auto same = [&](const Fault& other) { return other.account.deed == fault.account.deed; };
    if (std::ranges::none_of(faults_, same)) faults_.push_back(std::move(fault));
  }
}

std::vector<FaultSearch::Ranked> FaultSearch::rank() const {
  std::vector<double> sizes;
  sizes.reserve(wrong_.size());
  for (const Output& output : wrong_) {
    sizes.push_back(std::max<double>(std::abs(output.actual()) / 4, typical_size(output.terms(expected_))));
  }
  std::vector<Ranked> ranking;
  ranking.reserve(faults_.size());
  for (const Fault& fault : faults_) ranking.push_back(rank(fault, sizes));
  return ranking;
}

FaultSearch::Ranked FaultSearch::rank(const Fault& fault, std::span<const double> sizes) const {
  const Hypothesis hypothesis = with({&fault});
  Ranked ranked{&fault};
  Correlation plain;
  Correlation fitted;
  for (std::size_t index = 0; index < wrong_.size(); ++index) {
    const std::span<const double> terms = wrong_[index].terms(hypothesis);
    const double predicted = accumulate(hypothesis, terms) / sizes[index];
    const double actual = wrong_[index].actual() / sizes[index];
    plain.add(predicted, actual);
    if (block_fit_) {
      fitted.add(std::inner_product(terms.begin(), terms.end(), block_fit_->weights.begin(), 0.0) / sizes[index],
                 actual);
    }
    ranked.distance += std::isnan(predicted) ? INFINITY : std::abs(predicted - actual);
    if (std::abs(predicted - actual) < std::abs(actual) / 32 && wrong_[index].reproduced_by(hypothesis)) ++ranked.hits;
  }
  ranked.correlation = plain.strength();
  ranked.fitted_correlation = fitted.strength();
  return ranked;
}

std::vector<const Fault*> FaultSearch::closest(std::vector<Ranked> ranking, double (*badness)(const Ranked&)) {
  std::erase_if(ranking,
                [](const Ranked& ranked) { return (ranked.fault->parts & (part::kSplit | part::kRounding)) != 0; });
  std::ranges::stable_sort(ranking, {}, badness);
  Faults best;
  for (std::size_t index = 0; index < ranking.size() && best.size() < kClosestTried; ++index) {
    if (index == 0 || badness(ranking[index]) != badness(ranking[index - 1])) best.push_back(ranking[index].fault);
  }
  return best;
}

std::optional<Hypothesis> FaultSearch::confirm(int most_cost, GemmDiagnosis& result) {
  std::ranges::stable_sort(survivors_, {}, cost_of);
  CauseList causes;
  std::optional<Hypothesis> first;
  for (const Faults& faults : survivors_) {
    if (cost_of(faults) > most_cost) break;
    const Hypothesis hypothesis = with(faults);
    if (!second_screen_passes(hypothesis)) continue;
    const std::uint64_t effect = effect_of(hypothesis);
    const auto [entry, fresh] = confirmed_.try_emplace(effect);
    if (fresh)
      entry->second = std::ranges::all_of(trials_, [&](Trial& trial) { return trial.reproduces_all(hypothesis); });
    if (!entry->second) continue;
    double needed_bits = kBitsPerCost * cost_of(faults);
    for (const Fault* fault : faults) needed_bits += fault->fitted_bits;
    too_little_evidence_ |= evidence_bits_ < needed_bits;
    if (evidence_bits_ < needed_bits) continue;
    std::string outcome = reproduces_all(trials_.front().size(), "output");
    if (trials_.size() > 1) outcome += ", and those of " + counted(trials_.size() - 1, "probe");
    causes.add(effect, account_of(faults), outcome);
    most_cost = cost_of(faults);
    if (!first) first = hypothesis;
  }
  std::erase_if(survivors_, [&](const Faults& faults) { return cost_of(faults) <= most_cost; });
  result.causes = causes.causes();
  return first;
}

bool FaultSearch::second_screen_passes(const Hypothesis& hypothesis) {
  return std::ranges::all_of(scattered_outputs(trials_, 16 * kScreenedOutputs),
                             [&](const Output& output) { return output.reproduced_by(hypothesis); });
}

std::optional<Hypothesis> FaultSearch::try_unordered_split(const Fault* partner, std::span<const Ranked> ranking,
                                                           GemmDiagnosis& result) {
  const Hypothesis hypothesis = partner != nullptr ? with({partner}) : expected_;
  const std::optional<UnorderedSplit> split =
      evidence_bits_ < kPartialFitBits ? std::nullopt : fit_unordered_split(hypothesis, trials_);
  if (!split) return std::nullopt;
  CauseList causes;
  if (partner == nullptr) causes.add(0, split->account, split->outcome);
  const auto own = std::ranges::find(ranking, partner, &Ranked::fault);
  for (const Ranked& other : ranking) {
    if (other.distance != own->distance || other.fault->cost > partner->cost) continue;
    if (effect_of(with({other.fault})) != effect_of(hypothesis)) continue;
    causes.add(0, together({&other.fault->account, &split->account}), split->outcome);
  }
  result.causes = causes.causes();
  return hypothesis;
}

Hypothesis FaultSearch::find_partial_fit(std::span<const Ranked> ranking, GemmDiagnosis& result) {
  const Ranked& best = *std::ranges::max_element(ranking, {}, &Ranked::hits);
  if (evidence_bits_ < kPartialFitBits || 3 * best.hits < wrong_.size()) return expected_;
  const Hypothesis hypothesis = with({best.fault});
  const ErrorMap remaining = trials_.front().errors(hypothesis);
  const std::size_t left = count_wrong(remaining);
  std::size_t still_wrong = 0;
  for (std::size_t index = 0; index < remaining.size(); ++index) {
    still_wrong += remaining.data()[index] != Cell::right && result.errors.data()[index] != Cell::right ? 1 : 0;
  }
  const std::size_t wrong = count_wrong(result.errors);
  if (left == 0 || (3 * left > 2 * wrong && still_wrong > 0)) return expected_;
  result.partial = partial_fit(best.fault->account, remaining, "output");
  if (still_wrong == 0)
    result.notes.emplace_back("That reproduces every wrong output, so only part of the kernel may do it.");
  return hypothesis;
}

Hypothesis FaultSearch::run(GemmDiagnosis& result) {
  if (wrong_.empty()) return expected_;
  try_singles(0);
  try_with_factor({});
  if (const auto found = confirm(kSingleCost, result)) return *found;

  const std::size_t known = faults_.size();
  add_weight_faults(expected_);
  if (block_fit_ && block_fit_->residual < 0.5) result.block_weights = block_fit_->weights;
  try_singles(known);
  if (const auto found = confirm(kSingleCost, result)) return *found;

  // Weights show only once the operands are nearly right, so they are fitted under the faults that come closest too.
  const std::vector<Ranked> ranking = rank();
  Faults nearly_right = closest(ranking, [](const Ranked& ranked) { return -ranked.correlation; });
  for (const Fault* fault : closest(ranking, [](const Ranked& ranked) { return -ranked.fitted_correlation; })) {
    if (std::ranges::count(nearly_right, fault) == 0) nearly_right.push_back(fault);
  }
  for (const Fault* fault : nearly_right) {
    if ((fault->parts & (part::kWeights | part::kFactor)) == 0) add_weight_faults(with({fault}));
  }
  try_pairs();
  if (const auto found = confirm(kPairCost, result)) return *found;
  // A free order reaches so many values that it comes after everything that predicts each output.
  if (const auto found = try_unordered_split(nullptr, {}, result)) return *found;
  for (const Fault* fault : closest(ranking, [](const Ranked& ranked) { return ranked.distance; })) {
    if (const auto found = try_unordered_split(fault, ranking, result)) return *found;
  }

  if (too_little_evidence_) {
    result.notes.emplace_back(
        "Too few outputs are wrong to tell a cause from chance. Try larger or more varied inputs.");
  }
  if (const std::string fit = block_fit_ ? describe_fit(*block_fit_) : ""; !fit.empty()) result.notes.push_back(fit);
  return find_partial_fit(ranking, result);
}

}  // namespace mxv::diagnose
