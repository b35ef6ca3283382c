#include "diagnose/gemm/fitting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <numeric>

#include "diagnose/arrangement/matcher.hpp"
#include "diagnose/wording.hpp"

namespace mxv::diagnose {
namespace {

using reference::kBlockSize;

constexpr std::size_t kFactorSample = 2048;
constexpr double kFactorBits = 12;
constexpr std::size_t kMostRangesNamed = 6;

bool is_power_of_two(double value) { return value == std::ldexp(1.0, std::ilogb(value)); }

struct Interval {
  double low = -INFINITY;
  double high = INFINITY;

  bool holds(double value) const { return low <= value && value <= high; }
};

/// Narrows `factors` to those that turn the sum behind `output` into its value. False if none is left.
bool narrow(Interval& factors, const Hypothesis& hypothesis, const Output& output) {
  const std::span<const double> terms = output.terms(hypothesis);
  const double sum = accumulate(hypothesis, terms);
  const double actual = output.actual();
  const double error = 0x1p-20 * typical_size(terms);
  if (!is_telling(actual) || !(std::abs(sum) > 16 * error)) return true;
  const double step = std::ldexp(hypothesis.rounding == Rounding::through_f16 ? 1.125 : 1, std::ilogb(actual) - 7);
  const double below = hypothesis.rounding == Rounding::truncated ? 0 : step / 2;
  const double smallest = (std::abs(actual) - below) / (std::abs(sum) + error);
  const double largest = (std::abs(actual) - below + step) / (std::abs(sum) - error);
  const bool negative = (actual < 0) != (sum < 0);
  factors.low = std::max(factors.low, negative ? -largest : smallest);
  factors.high = std::min(factors.high, negative ? -smallest : largest);
  return factors.low <= factors.high;
}

/// A power of two if there is one in `range`, and otherwise the number with the fewest digits.
double simplest_in(Interval range) {
  const double middle = (range.low + range.high) / 2;
  const double power = std::copysign(std::exp2(std::round(std::log2(std::abs(middle)))), middle);
  if (range.holds(power)) return power;
  for (int digits = 1; digits < 9; ++digits) {
    const double rounded = std::stod(fmt::format("{:.{}g}", middle, digits));
    if (range.holds(rounded)) return rounded;
  }
  return middle;
}

Account factor_account(double value) {
  Account account{{slip::kConstantFactor},
                  fmt::format("every output is multiplied by {:.7g}", value),
                  "Look for a stray alpha, a global scale, or a sign."};
  if (is_power_of_two(value)) {
    const int offset = std::ilogb(value);
    account.names.emplace_back(slip::kScaleOffset);
    account.deed += fmt::format(", as when every scale byte of A or of B is {} too {}", std::abs(offset),
                                offset > 0 ? "high" : "low");
    account.fix = offset_account(offset).fix + " Otherwise look for a stray factor.";
  }
  return account;
}

Fault factor_fault(Factor factor) {
  Account account = factor_account(factor.value);
  if (factor.after_rounding) account.deed += ", after it is rounded";
  return {std::move(account), part::kFactor, [factor](Hypothesis& kernel) { kernel.factor = factor; }, kFaultCost,
          kFactorBits};
}

/// Says what happens to each range of blocks whose weight is not 1.
std::string describe_weights(std::span<const double> weights) {
  std::map<double, std::vector<bool>> blocks_of;
  for (std::size_t block = 0; block < weights.size(); ++block) {
    if (weights[block] != 1) blocks_of.try_emplace(weights[block], weights.size()).first->second[block] = true;
  }
  std::vector<std::string> clauses;
  for (const auto& [weight, blocks] : blocks_of) {
    std::vector<Range> ranges = ranges_of(blocks);
    const std::size_t more = ranges.size() - std::min(ranges.size(), kMostRangesNamed);
    ranges.resize(ranges.size() - more);
    for (Range& range : ranges) range = {range.first * kBlockSize, range.end * kBlockSize};
    const std::string fate = weight == 0   ? "dropped"
                             : weight == 2 ? "counted twice"
                                           : fmt::format("multiplied by {:.3g}", weight);
    clauses.push_back(fmt::format("{}{} are {}", name_ranges("element", ranges),
                                  more > 0 ? fmt::format(" (and {})", counted(more, "more range")) : "", fate));
  }
  return fmt::format("of the {} along K, {}", weights.size() * kBlockSize, listed(clauses));
}

std::function<void(Hypothesis&)> weighting(std::vector<double> weights) {
  return [owned = std::make_shared<std::vector<double>>(std::move(weights))](Hypothesis& kernel) {
    kernel.block_weights = owned.get();
  };
}

/// A factor that is applied before partial sums are rounded shows only on average.
std::optional<Fault> early_factor_fault(const BlockFit& fit) {
  const auto blocks = static_cast<double>(fit.weights.size());
  const double mean = std::reduce(fit.weights.begin(), fit.weights.end()) / blocks;
  const double margin = 4 * fit.uncertainty / std::sqrt(blocks);
  if (fit.residual > 0.02 || !std::isnormal(mean)) return std::nullopt;
  const double value = simplest_in({mean - margin, mean + margin});
  if (is_power_of_two(std::abs(value))) return std::nullopt;
  return Fault{factor_account(value), part::kWeights | part::kFactor, weighting(std::vector(fit.weights.size(), value)),
               kFaultCost, kFactorBits};
}

Fault weights_fault(std::vector<double> weights) {
  double steps = 0;
  for (std::size_t block = 1; block < weights.size(); ++block) steps += weights[block] != weights[block - 1] ? 1 : 0;
  const double bits = std::min(steps * (std::log2(weights.size()) + 2), 4.0 * static_cast<double>(weights.size()));
  Account account{
      {slip::kKRange},
      describe_weights(weights),
      "Check the K loop's bound and tail, the edges of each split, and whether K counts elements or bytes."};
  // A weight that is as common as 1 may as well be a factor on the whole.
  const std::ptrdiff_t ones = std::ranges::count(weights, 1.0);
  const auto factor = std::ranges::find_if(weights, [&](double weight) {
    return weight != 0 && weight != 1 && std::ranges::count(weights, weight) >= ones;
  });
  if (factor != weights.end()) {
    for (const std::string& name : factor_account(*factor).names)
      account.names.push_back(pair_name(slip::kKRange, name));
  }
  return {std::move(account), part::kWeights, weighting(std::move(weights)), kFaultCost, bits};
}

/// The nearest number with `bits` significant bits, or 0 if `weight` is lost in the `noise`.
double snapped(double weight, int bits, double noise) {
  if (std::abs(weight) <= noise) return 0;
  const int shift = bits - 1 - std::ilogb(weight);
  return std::ldexp(std::round(std::ldexp(weight, shift)), -shift);
}

double typical_weight(const BlockFit& fit) {
  const double largest = std::abs(std::ranges::max(fit.weights, {}, [](double weight) { return std::abs(weight); }));
  std::vector<double> present = fit.weights;
  std::erase_if(present, [&](double weight) {
    return std::abs(weight) < std::min(4 * fit.uncertainty + largest / 1024, largest / 2);
  });
  std::ranges::sort(present);
  return present[(present.size() - 1) / 2];
}

}  // namespace

std::optional<Fault> fit_factor(const Hypothesis& hypothesis, std::span<const Output> screen, std::span<Trial> trials) {
  for (const bool after_rounding : {false, true}) {
    Hypothesis unscaled = hypothesis;
    unscaled.factor = {.after_rounding = after_rounding};
    Interval factors;
    const auto allows = [&](const Output& output) { return narrow(factors, unscaled, output); };
    if (!std::ranges::all_of(screen, allows) || factors.holds(1)) continue;
    if (!std::ranges::all_of(scattered_outputs(trials, kFactorSample), allows)) continue;
    const double value = simplest_in(factors);
    const double width = (factors.high - factors.low) / std::abs(value);
    return factor_fault({value, is_power_of_two(std::abs(value)) ? 0 : width + 0x1p-22, after_rounding});
  }
  return std::nullopt;
}

std::vector<Fault> weight_faults(const BlockFit& fit) {
  std::vector<Fault> faults;
  const double typical = typical_weight(fit);
  if (fit.residual > 0.75 || !std::isnormal(typical)) return faults;
  const double power = snapped(typical, 1, 0);
  if (power != 1) faults.push_back(factor_fault({power}));
  if (std::optional<Fault> early = early_factor_fault(fit)) faults.push_back(std::move(*early));
  std::vector<std::vector<double>> tried;
  // Against 1, a K range alone is at fault; against the typical weight, a constant factor is too.
  for (const double unit : {1.0, typical}) {
    for (const int bits : {1, 2, 3, 5}) {
      std::vector<double> weights;
      weights.reserve(fit.weights.size());
      const double noise = std::min(5 * fit.uncertainty + 0x1p-12 * std::abs(typical), 0.4 * std::abs(typical));
      for (const double weight : fit.weights) weights.push_back(snapped(weight / unit, bits, noise / std::abs(unit)));
      const bool uniform = std::ranges::count(weights, weights[0]) == std::ssize(weights);
      if (uniform || std::ranges::count(weights, 1.0) == 0 || std::ranges::count(tried, weights) > 0) continue;
      tried.push_back(weights);
      faults.push_back(weights_fault(std::move(weights)));
    }
  }
  return faults;
}

std::vector<Fault> range_faults(std::size_t blocks) {
  std::vector<Fault> faults;
  const auto add = [&](Range range) {
    for (const double weight : {0, 2}) {
      std::vector<double> weights(blocks, 1);
      std::fill_n(weights.begin() + range.first, range.size(), weight);
      faults.push_back(weights_fault(std::move(weights)));
    }
  };
  for (std::size_t edge = 1; edge < blocks; ++edge) {
    add({edge, blocks});
    add({0, edge});
    if (edge + 1 < blocks) add({edge, edge + 1});
  }
  return faults;
}

std::string describe_fit(const BlockFit& fit) {
  const double typical = typical_weight(fit);
  if (fit.residual > 0.35 || !std::isnormal(typical)) return "";
  const double margin = std::max(6 * fit.uncertainty / std::abs(typical), 0.1);
  std::vector<double> weights;
  weights.reserve(fit.weights.size());
  for (const double weight : fit.weights) {
    weights.push_back(std::abs(weight / typical - 1) < margin ? 1
                                                              : snapped(weight / typical, 2, std::min(margin, 0.2)));
  }
  std::vector<std::string> findings;
  if (std::abs(typical - 1) > 0.1)
    findings.push_back(fmt::format("C is about {:.3g} times what it should be", typical));
  if (std::ranges::count(weights, 1.0) != std::ssize(weights)) findings.push_back(describe_weights(weights));
  if (findings.empty()) return "";
  return fmt::format("Least squares suggests that {}. That leaves an error of {}, so it is not the whole cause.",
                     joined(findings, ", and that "), percent(fit.residual));
}

}  // namespace mxv::diagnose
