#include "diagnose/detail/gemm/fitting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <numeric>

#include "diagnose/detail/arrangement/search.hpp"
#include "diagnose/wording.hpp"

namespace mxv::diagnose {
namespace {

using reference::kBlockSize;

constexpr std::size_t kFactorSample = 2048;
constexpr double kFactorBits = 12;
constexpr std::size_t kMostRangesNamed = 6;
/// The error of a sum, relative to its typical size, and how many times that it must be to say anything of a factor.
constexpr double kSumError = 0x1p-20;
constexpr double kLeastSumInErrors = 16;
/// The share of C that least squares may leave unexplained: to fit a factor, to suggest weights, and to be mentioned.
constexpr double kMostResidualOfFactor = 0.02;
constexpr double kMostResidualOfWeights = 0.75;
constexpr double kMostResidualOfNote = 0.35;
/// A fitted weight this close to 1 is not worth a note.
constexpr double kLeastNotedDifference = 0.1;

bool is_power_of_two(double value) { return value == std::ldexp(1.0, std::ilogb(value)); }

struct FactorRange {
  double low = -INFINITY;
  double high = INFINITY;

  bool holds(double value) const { return low <= value && value <= high; }
};

/// Narrows `factors` to those that turn the sum behind `output` into its value. False if none is left.
bool narrow(FactorRange& factors, const Hypothesis& hypothesis, const ObservedOutput& output) {
  const std::span<const double> terms = output.terms(hypothesis);
  const double sum = accumulate(hypothesis, terms);
  const double actual = output.actual_sum(hypothesis);
  const double error = kSumError * typical_size(terms);
  if (!is_telling(output.actual()) || !(std::abs(sum) > kLeastSumInErrors * error)) return true;
  const double step = std::ldexp(1.0, std::ilogb(output.actual()) - hypothesis.output->mantissa_bits);
  if (std::abs(actual) <= step) return true;
  const double below = hypothesis.rounding == Rounding::truncated ? 0 : step / 2;
  const double smallest = (std::abs(actual) - below) / (std::abs(sum) + error);
  const double largest = (std::abs(actual) - below + step) / (std::abs(sum) - error);
  const bool negative = (actual < 0) != (sum < 0);
  factors.low = std::max(factors.low, negative ? -largest : smallest);
  factors.high = std::min(factors.high, negative ? -smallest : largest);
  return factors.low <= factors.high;
}

/// A power of two if there is one in `range`, and otherwise the number with the fewest digits.
double simplest_in(FactorRange range) {
  const double middle = (range.low + range.high) / 2;
  const double power = std::copysign(std::exp2(std::round(std::log2(std::abs(middle)))), middle);
  if (range.holds(power)) return power;
  for (int digits = 1; digits < 9; ++digits) {
    const double rounded = std::stod(fmt::format("{:.{}g}", middle, digits));
    if (range.holds(rounded)) return rounded;
  }
  return middle;
}

Description factor_description(double value) {
  Description description{{fault_name::kConstantFactor},
                          fmt::format("every output is multiplied by {:.7g}", value),
                          "Look for a stray alpha, a global scale, or a sign."};
  if (is_power_of_two(value)) {
    const int offset = std::ilogb(value);
    description.names.emplace_back(fault_name::kScaleOffset);
    description.clause += fmt::format(", as when every scale byte of A or of B is {} too {}", std::abs(offset),
                                      offset > 0 ? "high" : "low");
    description.fix = offset_description(offset).fix + " Otherwise look for a stray factor.";
  }
  return description;
}

GemmFault factor_fault(Factor factor) {
  Description description = factor_description(factor.value);
  if (factor.after_rounding) description.clause += ", after it is rounded";
  return {std::move(description), part::kFactor, [factor](Hypothesis& kernel) { kernel.factor = factor; }, kFaultCost,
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
std::optional<GemmFault> early_factor_fault(const BlockFit& fit) {
  const auto blocks = static_cast<double>(fit.weights.size());
  const double mean = std::reduce(fit.weights.begin(), fit.weights.end()) / blocks;
  const double margin = 4 * fit.uncertainty / std::sqrt(blocks);
  if (fit.residual > kMostResidualOfFactor || !std::isnormal(mean)) return std::nullopt;
  const double value = simplest_in({mean - margin, mean + margin});
  if (is_power_of_two(std::abs(value))) return std::nullopt;
  return GemmFault{factor_description(value), part::kWeights | part::kFactor,
                   weighting(std::vector(fit.weights.size(), value)), kFaultCost, kFactorBits};
}

GemmFault weights_fault(std::vector<double> weights) {
  double steps = 0;
  for (std::size_t block = 1; block < weights.size(); ++block) steps += weights[block] != weights[block - 1] ? 1 : 0;
  const double bits = std::min(steps * (std::log2(weights.size()) + 2), 4.0 * static_cast<double>(weights.size()));
  Description description{
      {fault_name::kKRange},
      describe_weights(weights),
      "Check the K loop's bound and tail, the edges of each split, and whether K counts elements or bytes."};
  // If another weight is as common as 1, a constant factor with the other blocks at fault fits equally well.
  const std::ptrdiff_t ones = std::ranges::count(weights, 1.0);
  const auto factor = std::ranges::find_if(weights, [&](double weight) {
    return weight != 0 && weight != 1 && std::ranges::count(weights, weight) >= ones;
  });
  if (factor != weights.end()) {
    for (const std::string& name : factor_description(*factor).names)
      description.names.push_back(pair_name(fault_name::kKRange, name));
  }
  return {std::move(description), part::kWeights, weighting(std::move(weights)), kFaultCost, bits};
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

std::optional<GemmFault> fit_factor(const Hypothesis& hypothesis, std::span<const ObservedOutput> screen,
                                    std::span<ObservedRun> runs) {
  if (hypothesis.activation != Activation::none) return std::nullopt;
  for (const bool after_rounding : {false, true}) {
    Hypothesis unscaled = hypothesis;
    unscaled.factor = {.after_rounding = after_rounding};
    FactorRange factors;
    const auto allows = [&](const ObservedOutput& output) { return narrow(factors, unscaled, output); };
    if (!std::ranges::all_of(screen, allows) || factors.holds(1)) continue;
    if (!std::ranges::all_of(scattered_outputs(runs, kFactorSample), allows)) continue;
    const double value = simplest_in(factors);
    const double width = (factors.high - factors.low) / std::abs(value);
    return factor_fault({value, is_power_of_two(std::abs(value)) ? 0 : width + 0x1p-22, after_rounding});
  }
  return std::nullopt;
}

std::vector<GemmFault> weight_faults(const BlockFit& fit) {
  std::vector<GemmFault> faults;
  const double typical = typical_weight(fit);
  if (fit.residual > kMostResidualOfWeights || !std::isnormal(typical)) return faults;
  const double power = snapped(typical, 1, 0);
  if (power != 1) faults.push_back(factor_fault({power}));
  if (std::optional<GemmFault> early = early_factor_fault(fit)) faults.push_back(std::move(*early));
  std::vector<std::vector<double>> tried;
  // Weights relative to 1 describe a fault in a K range. Relative to the typical weight, they pair it with a factor.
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

std::vector<GemmFault> power_of_two_faults() {
  std::vector<GemmFault> faults;
  for (const int exponent : {-2, 2, -1, 1, -3, 3}) faults.push_back(factor_fault({std::ldexp(1.0, exponent)}));
  return faults;
}

std::vector<GemmFault> range_faults(std::size_t blocks) {
  std::vector<GemmFault> faults;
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
  if (fit.residual > kMostResidualOfNote || !std::isnormal(typical)) return "";
  const double margin = std::max(6 * fit.uncertainty / std::abs(typical), kLeastNotedDifference);
  std::vector<double> weights;
  weights.reserve(fit.weights.size());
  for (const double weight : fit.weights) {
    weights.push_back(std::abs(weight / typical - 1) < margin ? 1
                                                              : snapped(weight / typical, 2, std::min(margin, 0.2)));
  }
  std::vector<std::string> findings;
  if (std::abs(typical - 1) > kLeastNotedDifference)
    findings.push_back(fmt::format("C is about {:.3g} times what it should be", typical));
  if (std::ranges::count(weights, 1.0) != std::ssize(weights)) findings.push_back(describe_weights(weights));
  if (findings.empty()) return "";
  return fmt::format("Least squares suggests that {}. That leaves an error of {}, so it is not the whole cause.",
                     joined(findings, ", and that "), percent(fit.residual));
}

}  // namespace mxv::diagnose
