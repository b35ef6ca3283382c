// Each fault changes one part of a hypothesis about the kernel. A hypothesis is screened on a few wrong outputs, the
// first of which nearly always refutes it. Those that survive are confirmed on every output, the cheapest first. The
// stages go from cheap to costly: single faults, faults with weights fitted by least squares, pairs, and sums in an
// unknown order. A cause is claimed only if the wrong outputs hold more information than it took to choose it among all
// those tried.

#include "diagnose/detail/gemm/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <set>

#include "diagnose/detail/arrangement/candidates.hpp"
#include "diagnose/detail/gemm/faults.hpp"
#include "diagnose/detail/gemm/splits.hpp"
#include "diagnose/detail/scatter.hpp"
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

/// Collecting evidence stops here, far above what any cause needs.
constexpr double kAmpleBits = 1024;
/// What one output can be worth.
constexpr double kMostBitsPerOutput = 8;
/// Float32 sums leave about this many bits of an output certain.
constexpr int kCertainBits = 10;
/// Least squares needs this many outputs for each K block, and this many more. With fewer, K ranges are tried in turn.
constexpr std::size_t kOutputsPerWeight = 3;
constexpr std::size_t kSpareOutputs = 8;
constexpr std::size_t kSecondScreenOutputs = 512;
/// Fitted weights are reported if they leave less than this share of C unexplained.
constexpr double kMostReportedResidual = 0.5;
/// Ranking tests a prediction in full only if it lies this near the output, relative to its size.
constexpr double kNearMiss = 1.0 / 32;

/// How unlikely it is to hit an output by chance, knowing how far it lies from what was expected.
double surprise_bits(const ObservedOutput& output, const Hypothesis& expected) {
  const double step =
      std::ldexp(1.0, std::ilogb(output.actual()) - std::min(expected.output->mantissa_bits, kCertainBits));
  const double steps = std::abs(output.actual() - round_output(expected, output.predicted(expected))) / step;
  return std::fmin(std::log2(1 + 2 * steps), kMostBitsPerOutput);
}

/// The same for all the different values among the outputs that were wrong, and are right in `remaining`.
double bits_explained(ObservedRun& run, const Hypothesis& expected, const ErrorMap& errors, const ErrorMap& remaining) {
  std::set<float> seen;
  double bits = 0;
  for (std::size_t index = 0; index < errors.size() && bits < kAmpleBits; ++index) {
    const bool explained = errors.data()[index] != Cell::right && remaining.data()[index] == Cell::right;
    if (explained && is_telling(run.actual(index)) && seen.insert(run.actual(index)).second)
      bits += surprise_bits({&run, index}, expected);
  }
  return bits;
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

int cost_of(const std::vector<const GemmFault*>& faults) {
  return std::accumulate(faults.begin(), faults.end(), 0,
                         [](int sum, const GemmFault* fault) { return sum + fault->cost; });
}

Description description_of(const std::vector<const GemmFault*>& faults) {
  std::vector<const Description*> parts;
  parts.reserve(faults.size());
  for (const GemmFault* fault : faults) parts.push_back(&fault->description);
  return together(parts);
}

}  // namespace

FaultSearch::FaultSearch(const GemmInputs& inputs, const Hypothesis& expected, std::span<const Quantizer> quantizers,
                         std::span<ObservedRun> runs, const ErrorMap& errors)
    : inputs_(inputs), expected_(expected), runs_(runs) {
  choose_screen(errors);
  if (wrong_.empty()) return;
  for (GemmFault& fault : known_faults(inputs, expected, quantizers)) faults_.push_back(std::move(fault));
  const std::size_t blocks = runs.front().blocks();
  const bool gated = expected.activation != Activation::none;
  if (gated) std::ranges::move(power_of_two_faults(), std::back_inserter(faults_));
  if (!gated && runs.size() * runs.front().size() >= kOutputsPerWeight * blocks + kSpareOutputs) return;
  for (GemmFault& fault : range_faults(blocks)) faults_.push_back(std::move(fault));
}

void FaultSearch::choose_screen(const ErrorMap& errors) {
  // NaNs, repeated values and values near zero are no evidence, since many faults give them.
  std::set<float> seen;
  Scatter scatter(errors.size());
  for (std::size_t step = 0; step < errors.size() && evidence_bits_ < kAmpleBits; ++step) {
    const std::size_t index = scatter.next();
    for (ObservedRun& run : runs_) {
      const ObservedOutput output{&run, index};
      const bool suspect = &run == runs_.data() ? errors.data()[index] != Cell::right : step < kMostPlacesSearched;
      if (!suspect || !is_telling(output.actual()) || seen.contains(output.actual())) continue;
      if (output.reproduced_by(expected_)) continue;
      seen.insert(output.actual());
      evidence_bits_ += surprise_bits(output, expected_);
      if (wrong_.size() < kScreenedOutputs) wrong_.push_back(output);
    }
  }
  screen_ = wrong_;
  for (const ObservedOutput& output : scattered_outputs(runs_, kScreenedOutputs)) screen_.push_back(output);
}

Hypothesis FaultSearch::with(const Faults& faults) const {
  Hypothesis hypothesis = expected_;
  for (const GemmFault* fault : faults) fault->plant(hypothesis);
  return hypothesis;
}

bool FaultSearch::passes_screen(const Hypothesis& hypothesis) const {
  return std::ranges::all_of(screen_, [&](const ObservedOutput& output) { return output.reproduced_by(hypothesis); });
}

std::uint64_t FaultSearch::effect_of(const Hypothesis& hypothesis) {
  std::uint64_t effect = mixed(std::bit_cast<std::uint64_t>(hypothesis.factor.value), hypothesis.factor.after_rounding);
  effect = mixed(effect, 2 * static_cast<std::uint64_t>(hypothesis.rounding) + (hypothesis.c_transposed ? 1 : 0));
  effect = mixed(effect, reinterpret_cast<std::uintptr_t>(hypothesis.split));
  effect = mixed(effect, std::bit_cast<std::uint64_t>(hypothesis.bias.times));
  effect = mixed(mixed(effect, hypothesis.bias.by_row), hypothesis.bias.after_rounding);
  effect = mixed(effect, static_cast<std::uint64_t>(hypothesis.activation));
  if (hypothesis.block_weights != nullptr) effect = mixed(effect, hash_of(*hypothesis.block_weights));
  for (ObservedRun& run : runs_) effect = mixed(effect, run.operands().fingerprint(hypothesis));
  return effect;
}

void FaultSearch::try_faults(const Faults& faults) {
  if (passes_screen(with(faults))) survivors_.push_back(faults);
}

void FaultSearch::try_with_factor(Faults faults) {
  std::optional<GemmFault> factor = fit_factor(with(faults), screen_, runs_);
  if (!factor) return;
  faults.push_back(&further_.emplace_back(std::move(*factor)));
  try_faults(faults);
}

void FaultSearch::try_singles(std::size_t first) {
  for (std::size_t index = first; index < faults_.size(); ++index) try_faults({&faults_[index]});
}

void FaultSearch::try_pairs() {
  for (GemmFault& fault : misreadings(inputs_, expected_, 2)) try_faults({&further_.emplace_back(std::move(fault))});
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
  const std::optional<BlockFit> fit = fit_blocks(hypothesis, runs_);
  if (!fit) return;
  if (!block_fit_) block_fit_ = fit;
  for (GemmFault& fault : weight_faults(*fit)) {
    const auto same = [&](const GemmFault& other) { return other.description.clause == fault.description.clause; };
    if (std::ranges::none_of(faults_, same)) faults_.push_back(std::move(fault));
  }
}

std::vector<FaultSearch::Ranked> FaultSearch::rank() const {
  std::vector<double> sizes;
  sizes.reserve(wrong_.size());
  for (const ObservedOutput& output : wrong_) {
    sizes.push_back(std::max<double>(std::abs(output.actual()) / 4, typical_size(output.terms(expected_))));
  }
  std::vector<Ranked> ranking;
  ranking.reserve(faults_.size());
  for (const GemmFault& fault : faults_) ranking.push_back(rank(fault, sizes));
  return ranking;
}

FaultSearch::Ranked FaultSearch::rank(const GemmFault& fault, std::span<const double> sizes) const {
  const Hypothesis hypothesis = with({&fault});
  Ranked ranked{&fault};
  Correlation plain;
  Correlation fitted;
  for (std::size_t index = 0; index < wrong_.size(); ++index) {
    const double predicted = wrong_[index].predicted(hypothesis) / sizes[index];
    const double actual = wrong_[index].actual() / sizes[index];
    plain.add(predicted, actual);
    if (block_fit_) {
      const std::span<const double> terms = wrong_[index].terms(hypothesis);
      fitted.add(std::inner_product(terms.begin(), terms.end(), block_fit_->weights.begin(), 0.0) / sizes[index],
                 wrong_[index].actual_sum(hypothesis) / sizes[index]);
    }
    ranked.distance += std::isnan(predicted) ? INFINITY : std::abs(predicted - actual);
    if (std::abs(predicted - actual) < kNearMiss * std::abs(actual) && wrong_[index].reproduced_by(hypothesis))
      ++ranked.hits;
  }
  ranked.correlation = plain.strength();
  ranked.fitted_correlation = fitted.strength();
  return ranked;
}

std::vector<const GemmFault*> FaultSearch::closest(std::vector<Ranked> ranking, double (*badness)(const Ranked&)) {
  // Splits and roundings change too little to hide anything, and a transposed B costs too much to read in full.
  constexpr unsigned kLeftOut = part::kSplit | part::kRounding | part::kBTransposed;
  std::erase_if(ranking, [](const Ranked& ranked) { return (ranked.fault->parts & kLeftOut) != 0; });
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
      entry->second = std::ranges::all_of(runs_, [&](ObservedRun& run) { return run.reproduces_all(hypothesis); });
    if (!entry->second) continue;
    double needed_bits = kBitsPerCost * cost_of(faults);
    for (const GemmFault* fault : faults) needed_bits += fault->fitted_bits;
    too_little_evidence_ |= evidence_bits_ < needed_bits;
    if (evidence_bits_ < needed_bits) continue;
    std::string outcome = reproduces_all(runs_.front().size(), "output");
    if (runs_.size() > 1) outcome += ", and those of " + counted(runs_.size() - 1, "probe");
    causes.add(effect, description_of(faults), outcome);
    most_cost = cost_of(faults);
    if (!first) first = hypothesis;
  }
  std::erase_if(survivors_, [&](const Faults& faults) { return cost_of(faults) <= most_cost; });
  result.causes = causes.causes();
  return first;
}

bool FaultSearch::second_screen_passes(const Hypothesis& hypothesis) {
  return std::ranges::all_of(scattered_outputs(runs_, kSecondScreenOutputs),
                             [&](const ObservedOutput& output) { return output.reproduced_by(hypothesis); });
}

std::optional<Hypothesis> FaultSearch::try_unordered_split(const GemmFault* partner, std::span<const Ranked> ranking,
                                                           GemmDiagnosis& result) {
  const Hypothesis hypothesis = partner != nullptr ? with({partner}) : expected_;
  const std::optional<UnorderedSplit> split =
      evidence_bits_ < kPartialFitBits ? std::nullopt : fit_unordered_split(hypothesis, runs_);
  if (!split) return std::nullopt;
  CauseList causes;
  if (partner == nullptr) causes.add(0, split->description, split->outcome);
  const auto own = std::ranges::find(ranking, partner, &Ranked::fault);
  for (const Ranked& other : ranking) {
    if (other.distance != own->distance || other.fault->cost > partner->cost) continue;
    if (effect_of(with({other.fault})) != effect_of(hypothesis)) continue;
    causes.add(0, together({&other.fault->description, &split->description}), split->outcome);
  }
  result.causes = causes.causes();
  return hypothesis;
}

/// A partial fit gives at least a third of the screened outputs. It must then leave at most two thirds as many outputs
/// wrong, or else give all the wrong ones.
void FaultSearch::find_partial_fit(std::span<const Ranked> ranking, GemmDiagnosis& result) {
  const Ranked& best = *std::ranges::max_element(ranking, {}, &Ranked::hits);
  if (evidence_bits_ < kPartialFitBits || 3 * best.hits < wrong_.size()) return;
  const ErrorMap remaining = runs_.front().errors(with({best.fault}));
  if (bits_explained(runs_.front(), expected_, result.errors, remaining) < kPartialFitBits) return;
  const std::size_t left = count_wrong(remaining);
  std::size_t still_wrong = 0;
  for (std::size_t index = 0; index < remaining.size(); ++index) {
    still_wrong += remaining.data()[index] != Cell::right && result.errors.data()[index] != Cell::right ? 1 : 0;
  }
  const std::size_t wrong = count_wrong(result.errors);
  if (left == 0 || (3 * left > 2 * wrong && still_wrong > 0)) return;
  result.partial = partial_fit(best.fault->description, remaining, "output");
  if (still_wrong == 0)
    result.notes.emplace_back("That reproduces every wrong output, so only part of the kernel may do it.");
}

Hypothesis FaultSearch::run(GemmDiagnosis& result) {
  if (wrong_.empty()) return expected_;
  try_singles(0);
  try_with_factor({});
  if (const auto found = confirm(kSingleCost, result)) return *found;

  const std::size_t known = faults_.size();
  add_weight_faults(expected_);
  if (block_fit_ && block_fit_->residual < kMostReportedResidual) result.block_weights = block_fit_->weights;
  try_singles(known);
  if (const auto found = confirm(kSingleCost, result)) return *found;

  // A second fault hides the weights from least squares, so they are also fitted under the faults that come closest.
  const std::vector<Ranked> ranking = rank();
  Faults nearly_right = closest(ranking, [](const Ranked& ranked) { return -ranked.correlation; });
  for (const GemmFault* fault : closest(ranking, [](const Ranked& ranked) { return -ranked.fitted_correlation; })) {
    if (std::ranges::count(nearly_right, fault) == 0) nearly_right.push_back(fault);
  }
  for (const GemmFault* fault : nearly_right) {
    if ((fault->parts & (part::kWeights | part::kFactor)) == 0) add_weight_faults(with({fault}));
  }
  try_pairs();
  if (const auto found = confirm(kPairCost, result)) return *found;
  // An unknown order of additions can give many values, so it is tried only after the faults that predict one.
  if (const auto found = try_unordered_split(nullptr, {}, result)) return *found;
  for (const GemmFault* fault : closest(ranking, [](const Ranked& ranked) { return ranked.distance; })) {
    if (const auto found = try_unordered_split(fault, ranking, result)) return *found;
  }

  if (too_little_evidence_) {
    result.notes.emplace_back(
        "Too few outputs are wrong to tell a cause from chance. Try larger or more varied inputs.");
  }
  if (const std::string fit = block_fit_ ? describe_fit(*block_fit_) : ""; !fit.empty()) result.notes.push_back(fit);
  find_partial_fit(ranking, result);
  return expected_;
}

}  // namespace mxv::diagnose
