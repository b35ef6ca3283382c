#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "check/report.hpp"

namespace mxv::check {

/// A finding as the suite first met it.
struct Suspect {
  /// Equal for findings that are taken to be one fault.
  std::string identity;
  Failure failure;
  /// The cases that its worker had seen before.
  std::vector<Case> history;
  /// Whether the wrong output held NaN or Inf.
  bool has_nonfinite = false;
};

/// The identity of `finding`. A sanitizer's has a site; a wrong output has only its kernels and the look of its damage.
std::string identity_of(const Finding& finding, const Entry& entry, const Outcome& outcome);

/// Adds up the outcomes of a suite's cases, and sorts their findings into distinct suspects.
class FindingMerger {
 public:
  explicit FindingMerger(TargetReport& report) : report_(report) {}

  /// `history` is that of the session, just before the case ran.
  void record(const Case& test, Property property, const Outcome& outcome, const std::vector<Case>& history);

  bool has_error() const;
  bool has_run(const Entry& entry) const { return ran_.contains(entry); }
  bool was_declined(const Case& test) const { return declined_.contains({test.entry, test.called_shape()}); }

  /// An entry point that never ran a kernel has not been checked, whatever its output holds.
  void excuse_entries_that_never_launched();

  std::vector<Suspect> finish() { return std::move(suspects_); }

 private:
  using Place = std::pair<Entry, Sizes>;

  ShapeResult& result_for(const Case& test);
  void count(const Case& test, const Outcome& outcome);
  std::string identify(const Finding& finding, const Case& test, const Outcome& outcome);

  TargetReport& report_;
  std::vector<Suspect> suspects_;
  std::set<Entry> ran_;
  std::set<Entry> launched_;
  std::set<Place> declined_;
  /// For each kind of wrong output and each place, its identity under plain values.
  std::map<std::pair<std::string, Place>, std::string> wrong_when_plain_;
};

}  // namespace mxv::check
