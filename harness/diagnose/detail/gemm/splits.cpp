// Split-K with partial sums in bf16. Where the order of the additions is fixed, each usual partition of K is one more
// fault to try. Atomic additions have no fixed order, so for them the test is statistical: random orders must give
// errors of the observed size, must reach nearly every sampled output, and must make those outputs as likely as their
// own.

#include "diagnose/detail/gemm/splits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "diagnose/detail/arrangement/candidates.hpp"
#include "diagnose/detail/scatter.hpp"
#include "diagnose/wording.hpp"

namespace mxv::diagnose {
namespace {

constexpr std::size_t kMostParts = 32;
constexpr std::size_t kSampledOutputs = 512;
constexpr std::size_t kFewestOutputs = 64;
constexpr std::size_t kOrdersTried = 1024;
constexpr std::size_t kMostPartsTriedInFull = 5;
constexpr std::size_t kOrdersCounted = 128;
/// The more parts, the more their errors look like any other noise, and the more outputs it takes to tell.
constexpr std::size_t kOutputsPerPart = 16;
constexpr const char* kFix =
    "Keep partial sums in float32, and round once at the end. If the loss is intended, allow it with --bf16-partials.";

struct Partition {
  Split split;
  std::string wording;
};

std::vector<Partition> partitions(std::size_t blocks) {
  std::vector<Partition> result;
  const auto add = [&](const std::string& wording, auto part_of) {
    Split split{std::vector<std::size_t>(blocks)};
    for (std::size_t block = 0; block < blocks; ++block) split.part_of_block[block] = part_of(block);
    split.parts = std::ranges::max(split.part_of_block) + 1;
    const auto same = [&](const Partition& other) { return other.split.part_of_block == split.part_of_block; };
    if (split.parts < 2 || std::ranges::any_of(result, same)) return;
    result.push_back({split, fmt::format("K is split into {} parts {}", split.parts, wording)});
  };
  const auto of_length = [](std::size_t length) {
    return fmt::format("of {} elements", length * reference::kBlockSize);
  };
  for (const std::size_t tile : {1, 2, 4, 8, 16}) {
    const std::size_t tiles = (blocks + tile - 1) / tile;
    add(of_length(tile), [&](std::size_t block) { return block / tile; });
    for (std::size_t parts = 2; parts <= std::min(tiles, kMostParts); ++parts) {
      const std::size_t longer = (tiles + parts - 1) / parts * tile;
      add(of_length(longer), [&](std::size_t block) { return block / longer; });
      if (parts > 8 && parts != 16) continue;
      const std::size_t shorter = tiles / parts;
      add(of_length(shorter * tile) + ", the last taking the rest",
          [&](std::size_t block) { return std::min(block / tile / shorter, parts - 1); });
      add("of nearly equal length", [&](std::size_t block) { return ((block / tile + 1) * parts - 1) / tiles; });
      add("of nearly equal length", [&](std::size_t block) {
        const std::size_t index = block / tile;
        return std::max(index / (shorter + 1), (std::max(index, tiles % parts) - tiles % parts) / shorter);
      });
      if ((parts & (parts - 1)) != 0) continue;
      add("that take turns at tiles " + of_length(tile), [&](std::size_t block) { return block / tile % parts; });
    }
  }
  return result;
}

/// Puts `partials` in a new order, and adds them in bf16.
double add_shuffled(std::vector<double>& partials, std::uint64_t& random) {
  double total = 0;
  for (std::size_t left = partials.size(); left > 0; --left) {
    random = mixed(random, left);
    std::swap(partials[left - 1], partials[random % left]);
    total = round_to_bf16(total + round_to_bf16(partials[left - 1]));
  }
  return total;
}

struct Sampled {
  std::vector<double> terms;
  double actual;
};

/// How far the errors are from the size that `split` gives them, as the logarithm of a ratio.
double size_mismatch(const Split& split, std::span<const Sampled> sample) {
  std::uint64_t random = 0;
  double seen = 0;
  double simulated = 0;
  for (const auto& [terms, actual] : sample) {
    std::vector<double> partials = partial_sums(split, terms);
    const double exact = round_to_bf16(std::reduce(terms.begin(), terms.end()));
    seen += std::abs(actual - exact) / typical_size(terms);
    simulated += std::abs(add_shuffled(partials, random) - exact) / typical_size(terms);
  }
  return std::abs(std::log(seen / simulated));
}

/// The outputs that no order tried gives. It stops counting beyond `most`.
std::size_t count_unreached(const Split& split, std::span<const Sampled> sample, std::size_t most) {
  std::uint64_t random = 0;
  std::size_t unreached = 0;
  for (const auto& [terms, actual] : sample) {
    std::vector<double> partials = partial_sums(split, terms);
    std::size_t tried = 0;
    while (tried < kOrdersTried && add_shuffled(partials, random) != actual) ++tried;
    if (tried == kOrdersTried && ++unreached > most) break;
  }
  return unreached;
}

/// Whether paired differences average zero, to within three standard errors.
bool is_centred(const std::vector<double>& differences) {
  return std::abs(std::reduce(differences.begin(), differences.end())) <= 3 * typical_size(differences);
}

/// The exponent of the lowest bit that is set in `value`, which is not zero.
int grain_of(double value) {
  const auto digits = static_cast<std::uint64_t>(std::scalbn(std::abs(value), 52 - std::ilogb(value)));
  return std::ilogb(value) - 52 + std::countr_zero(digits);
}

/// Whether the outputs could be drawn from random orders: as likely under them as such a draw is, and as coarse. Any
/// coarse value near the sum is reached by some order, so that alone would pass an output that was cast to an integer.
bool is_typical(const Split& split, std::span<const Sampled> sample) {
  std::uint64_t random = 0;
  std::vector<double> likelihoods;
  std::vector<double> grains;
  std::vector<double> sums(kOrdersCounted);
  for (const auto& [terms, actual] : sample) {
    std::vector<double> partials = partial_sums(split, terms);
    const double drawn = add_shuffled(partials, random);
    for (double& sum : sums) sum = add_shuffled(partials, random);
    likelihoods.push_back(std::log1p(std::ranges::count(sums, actual)) - std::log1p(std::ranges::count(sums, drawn)));
    if (is_telling(actual) && is_telling(drawn)) grains.push_back(grain_of(actual) - grain_of(drawn));
  }
  return is_centred(likelihoods) && is_centred(grains);
}

/// Each rounding errs by at most half a step of the largest sum that any order can reach.
bool within_reach(const Split& split, std::span<const double> terms, double actual) {
  double positive = 0;
  double negative = 0;
  for (const double partial : partial_sums(split, terms)) (partial > 0 ? positive : negative) += round_to_bf16(partial);
  const double step = std::ldexp(1.0, std::ilogb(std::max({positive, -negative, 0x1p-126}) * (1 + 0x1p-5)) - 7);
  return !(std::abs(actual - (positive + negative)) > step / 2 * static_cast<double>(split.parts)) &&
         std::isnan(actual) == std::isnan(positive + negative);
}

}  // namespace

std::vector<GemmFault> split_faults(std::size_t blocks) {
  std::vector<GemmFault> faults;
  for (const Partition& partition : partitions(blocks)) {
    const auto add = [&](Split::Sum sum, bool truncating, const char* clause) {
      Split split = partition.split;
      split.sum = sum;
      split.truncating = truncating;
      Description description{{fault_name::kBf16Partials}, partition.wording + clause, kFix};
      if (truncating) description.names[0] = pair_name(fault_name::kBf16Partials, fault_name::kOutputTruncated);
      faults.push_back({std::move(description), part::kSplit,
                        [owned = std::make_shared<Split>(std::move(split))](Hypothesis& kernel) {
                          kernel.split = owned.get();
                          if (owned->truncating) kernel.rounding = Rounding::truncated;
                        },
                        (truncating ? 2 : 1) * kFaultCost});
    };
    add(Split::Sum::in_bf16, false, ", whose sums are added in bf16");
    add(Split::Sum::in_float32, false, ", whose sums are rounded to bf16 before they are added");
    add(Split::Sum::running, false, ", and the accumulator is rounded to bf16 after each");
    add(Split::Sum::in_bf16, true, ", whose sums are added in bf16 by truncation");
    add(Split::Sum::in_float32, true, ", whose sums are truncated to bf16, as is their total");
  }
  return faults;
}

std::optional<UnorderedSplit> fit_unordered_split(const Hypothesis& hypothesis, std::span<ObservedRun> runs) {
  if (hypothesis.activation != Activation::none || runs.front().has_bias()) return std::nullopt;
  const double factor = hypothesis.factor.value;
  std::vector<Sampled> sample;
  for (const ObservedOutput& output : scattered_outputs(runs, kSampledOutputs)) {
    const std::span<const double> terms = output.terms(hypothesis);
    const double size = typical_size(terms);
    if (!is_telling(size)) continue;
    if (std::abs(output.actual() / factor - std::reduce(terms.begin(), terms.end())) > size / 4) return std::nullopt;
    sample.push_back({{terms.begin(), terms.end()}, output.actual() / factor});
  }
  if (sample.size() < kFewestOutputs) return std::nullopt;

  // Many orders reach most values near the sum, so the errors must also have the size that the split gives them.
  const double most_mismatch = 0.1 + 4 / std::sqrt(sample.size());
  std::optional<Partition> best;
  std::size_t fewest = sample.size() / 100 + 1;
  // More parts reach more values by chance, so of two that fit equally well, the one with fewer is likelier.
  std::vector<Partition> candidates = partitions(runs.front().blocks());
  std::ranges::stable_sort(candidates, {}, [](const Partition& partition) { return partition.split.parts; });
  for (const Partition& partition : candidates) {
    const Split& split = partition.split;
    if (fewest == 0 || split.parts < 3 || split.parts > std::min(kMostParts, sample.size() / kOutputsPerPart) ||
        !(size_mismatch(split, sample) < most_mismatch))
      continue;
    const std::size_t unreached = count_unreached(split, sample, fewest);
    // With few parts every order has been tried.
    if (unreached >= fewest || (unreached > 0 && split.parts <= kMostPartsTriedInFull) || !is_typical(split, sample))
      continue;
    fewest = unreached;
    best = partition;
  }
  if (!best) return std::nullopt;
  for (ObservedRun& run : runs) {
    const auto possible = [&](std::size_t output, std::span<const double> terms) {
      return within_reach(best->split, terms, run.actual(output) / factor);
    };
    if (!run.all_of(hypothesis, possible)) return std::nullopt;
  }
  return UnorderedSplit{
      {{fault_name::kBf16Partials}, "partial sums are added in bf16 in an unknown order, as by atomics", kFix},
      fmt::format("if {}, some order reproduces {} of {} outputs tried, and all {} lie within reach of such sums. "
                  "Other splits may fit too",
                  best->wording, sample.size() - fewest, sample.size(), with_commas(runs.front().size()))};
}

}  // namespace mxv::diagnose
