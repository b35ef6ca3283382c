#include "mutate/campaign.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "mutate/redundancy.hpp"
#include "support/cannot_check.hpp"
#include "support/error.hpp"

namespace mxv::mutate {
namespace {

std::string obstacle_in(const check::TargetReport& baseline) {
  const std::string detail = trial_of(baseline).detail;
  if (baseline.verdict == Verdict::fail) {
    return fmt::format(
        "it fails with no fault planted ({}), so every mutant would seem to die. Name cases that it "
        "passes, with --shape and --values",
        detail);
  }
  if (baseline.verdict == Verdict::unchecked) return "it could not be checked: " + detail;
  return baseline.listing.empty() ? "it launched no machine code to plant faults in" : "";
}

/// Ends an endless loop early. One workgroup gets several times what the largest whole launch took, so that a mutant
/// which is merely slow does not count as killed.
std::uint64_t step_limit_after(const check::TargetReport& baseline) {
  std::uint64_t largest = 0;
  for (const check::ShapeResult& shape : baseline.shapes) {
    for (const LaunchRecord& launch : shape.launches) largest = std::max(largest, launch.instructions);
  }
  return 4 * largest + 100'000;
}

void choose_mutants(const check::TargetReport& baseline, const CampaignOptions& options, Campaign& campaign) {
  std::vector<Mutant> mutants;
  for (const KernelListing& listing : baseline.listing) {
    std::ranges::move(mutants_of(listing), std::back_inserter(mutants));
  }
  for (const Kind kind : kAllKinds) {
    if (!options.kinds.empty() && std::ranges::count(options.kinds, kind) == 0) continue;
    std::vector<const Mutant*> reached;
    for (const Mutant& mutant : mutants) {
      if (mutant.kind != kind) continue;
      mutant.original.reached ? reached.push_back(&mutant) : campaign.results.push_back({mutant, Fate::unreached});
    }
    const auto sample = sample_of(reached.size(), options.sample.value_or(reached.size()), options.check.seed);
    for (const std::size_t index : sample) campaign.results.push_back({*reached[index], Fate::unchecked});
    campaign.left_out += reached.size() - sample.size();
  }
}

void try_mutant(const check::Target& target, const check::TargetReport& baseline, const CampaignOptions& options,
                Result& result) {
  const Mutant& mutant = result.mutant;
  check::CheckOptions suite = options.check;
  suite.progress = nullptr;
  suite.plan = baseline.plan;
  if (!suite.run.step_limit) suite.run.step_limit = step_limit_after(baseline);
  suite.run.patches = {{mutant.kernel, mutant.original.offset, mutant.text}};
  const Trial trial = run_trial(target, suite);
  result.detail = trial.detail;
  if (trial.verdict == Verdict::unchecked) return;
  if (options.compare_leaderboard) result.leaderboard_catches = leaderboard_catches(target, suite.run);

  const auto& listing = *std::ranges::find(baseline.listing, mutant.kernel, &KernelListing::kernel);
  const auto proof = prove_redundant(listing, mutant);
  if (!proof) {
    result.fate = trial.verdict == Verdict::fail ? Fate::killed : Fate::survived;
  } else if (trial.verdict == Verdict::fail) {
    // The two are independent, so each checks the other.
    result.detail = fmt::format("the suite reports {}, yet {}: one of the two is wrong", trial.detail, *proof);
  } else {
    result.fate = Fate::redundant;
    result.detail = *proof;
  }
}

}  // namespace

std::string_view name_of(Fate fate) {
  constexpr std::string_view kNames[] = {"killed", "redundant", "survived", "unchecked", "unreached"};
  return kNames[static_cast<int>(fate)];
}

Verdict Campaign::verdict() const {
  const auto ran = [](const Result& result) { return result.fate != Fate::unreached; };
  Verdict worst = std::ranges::any_of(results, ran) ? Verdict::pass : Verdict::unchecked;
  for (const Result& result : results) {
    if (result.fate == Fate::unchecked) worst = std::max(worst, Verdict::unchecked);
    if (result.fate == Fate::survived && is_synchronization(result.mutant.kind)) worst = Verdict::fail;
  }
  return worst;
}

void require_valid(const check::TargetOptions& target_options, const CampaignOptions& options) {
  if (target_options.device != worker::DeviceKind::emulator) throw InputError("only the emulator can plant faults");
  if (options.sample == 0) throw InputError("a sample needs at least one mutant");
  check::require_valid(options.check);
}

Campaign run_campaign(const std::string& name, const check::TargetOptions& target_options, CampaignOptions options) {
  require_valid(target_options, options);
  Campaign campaign = {.target = name, .compared_leaderboard = options.compare_leaderboard};
  check::Target target;
  try {
    target = check::prepare_target(name, target_options);
  } catch (const CannotCheck& error) {
    campaign.obstacle = error.what();
    return campaign;
  }

  options.check.stop_at_first_error = true;
  options.check.run.show_output = false;
  const auto check_unchanged = [&] {
    check::CheckOptions with_listing = options.check;
    with_listing.lists_in_full = true;
    return check_target(target, with_listing);
  };
  check::TargetReport baseline = check_unchanged();
  campaign.fell_back = baseline.verdict == Verdict::fail && options.may_fall_back;
  if (campaign.fell_back) {
    options.check.suite = check::Suite::listed;
    baseline = check_unchanged();
  }
  campaign.obstacle = obstacle_in(baseline);
  if (!campaign.obstacle.empty()) return campaign;

  choose_mutants(baseline, options, campaign);
  std::vector<Result*> fair;
  for (Result& result : campaign.results) {
    if (result.fate != Fate::unreached) fair.push_back(&result);
  }
  if (fair.empty()) campaign.obstacle = "no instruction that the suite reaches has a mutant of those kinds";

  std::mutex progress;
  for_each_in_parallel(fair.size(), options.check.run.threads, [&](std::size_t index) {
    if (options.check.progress) {
      const std::scoped_lock lock(progress);
      options.check.progress(fmt::format("{}: mutant {} of {}", target.name, index + 1, fair.size()));
    }
    try_mutant(target, baseline, options, *fair[index]);
  });
  return campaign;
}

}  // namespace mxv::mutate
