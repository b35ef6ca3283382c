// Plants each fault in turn in a target that passes, and sees whether the suite notices.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mutate/mutant.hpp"
#include "mutate/trial.hpp"

namespace mxv::mutate {

struct CampaignOptions {
  /// The suite that is put to the test. Its seed picks the sample too, and its threads each take a mutant.
  check::CheckOptions check;
  /// Empty means all.
  std::vector<Kind> kinds;
  /// How many mutants to run of each kind, if not all.
  std::optional<std::size_t> sample;
  /// Whether a target that fails the suite with no fault planted gets the leaderboard suite instead.
  bool may_fall_back = false;
  bool compare_leaderboard = false;
};

enum class Fate {
  killed,
  redundant,  ///< It passed, and a proof says that it had to.
  survived,
  unchecked,  ///< The suite could not judge it, which is no kill.
  unreached,  ///< Not run: no case executes its instruction.
};

std::string_view name_of(Fate fate);

struct Result {
  Mutant mutant;
  Fate fate = Fate::unreached;
  /// The kind of finding that killed it, the proof, a warning that it drew, or why it is unchecked.
  std::string detail;
  bool leaderboard_catches = false;
};

struct Campaign {
  std::string target;
  /// Why no mutant was run; empty if they were.
  std::string obstacle;
  bool fell_back = false;
  bool compared_leaderboard = false;
  /// Reached mutants that the sample left out.
  std::size_t left_out = 0;
  std::vector<Result> results;

  /// `fail` if a wait or barrier mutant survived with no proof.
  Verdict verdict() const;
};

/// Throws InputError for options that no target could be mutated with.
void require_valid(const check::TargetOptions& target_options, const CampaignOptions& options);

/// `name` is what `check` takes. It is built once.
Campaign run_campaign(const std::string& name, const check::TargetOptions& target_options, CampaignOptions options);

}  // namespace mxv::mutate
