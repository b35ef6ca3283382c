#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "check/policy.hpp"
#include "check/session.hpp"
#include "diagnose/diagnosis.hpp"

namespace mxv::check {

/// All that makes a finding appear again in a new process.
struct Reproduction {
  Case test;
  Property property = Property::agreement;
  /// Cases that must run first.
  std::vector<Case> prelude;

  bool operator==(const Reproduction&) const = default;
};

/// One distinct finding, however often it was seen.
struct Failure {
  Finding finding;
  /// Absent for what happened outside any call.
  std::optional<Reproduction> reproduction;
  /// Every shape on which the suite saw it.
  std::vector<Sizes> seen_on;
  std::vector<std::string> kernels;
  std::shared_ptr<const Evidence> evidence;
  std::optional<diagnose::Diagnosis> diagnosis;
  /// The saved case.
  std::filesystem::path replay;
  /// An error that the list of known failures excuses. It has become a warning.
  bool is_known = false;
  /// Where a wrong output came from, if that could be decided.
  std::optional<operations::trace::Trace> trace;

  std::optional<std::string> cause() const { return diagnosis ? diagnosis->cause() : std::nullopt; }
};

/// All the cases of one entry point on one shape.
struct ShapeResult {
  Entry entry;
  Sizes shape;
  Outcome::Status status = Outcome::Status::passed;
  std::size_t cases = 0;
  /// Those of its first case.
  std::vector<LaunchRecord> launches;
  std::vector<std::string> modelled;
  /// Whether every plain case gave an output within rtol = atol = 0.01 of the model's. Absent if there was none.
  std::optional<bool> is_close;
  /// Those that explain every output of every case.
  Names readings;
};

struct TargetReport {
  std::string name;
  DeviceKind device = DeviceKind::emulator;
  std::string device_name;
  bool sanitized = false;
  std::shared_ptr<const Policy> policy;
  std::vector<Entry> entries;
  /// Whether the checker chose the shapes.
  bool shapes_were_generated = false;
  /// False for a shard, and when the time ran out.
  bool ran_whole_suite = true;

  Verdict verdict = Verdict::unchecked;
  /// Why something could not be checked.
  std::vector<std::string> unchecked_reasons;
  /// Entries in the list of known failures that did not fail.
  std::vector<std::string> fixed;
  std::vector<std::string> notes;
  std::vector<Failure> failures;

  std::size_t cases = 0;
  std::size_t declined = 0;
  std::size_t judged = 0;
  std::size_t judged_exactly = 0;
  /// Whether every case gave an output within rtol = atol = 0.01 of the model's.
  bool is_close = true;
  /// New inputs at old addresses went wrong.
  bool needs_new_addresses = false;
  std::vector<std::string> kernels;
  std::vector<ShapeResult> shapes;
  std::vector<KernelListing> listing;
  /// The cases of the first round, in order.
  std::vector<Case> plan;
  double seconds = 0;

  double exact_share() const { return static_cast<double>(judged_exactly) / static_cast<double>(judged); }

  /// Adds a finding that belongs to no call, unless it is there.
  void add_finding(const Finding& finding);
  /// Runs `work`. Whatever stops it short, but for bad input, becomes a reason why it is unchecked, and not the end of
  /// the run.
  void attempt(const std::function<void()>& work);
  /// Sets the verdict from the failures and those reasons.
  void settle();

  std::vector<PolicyVerdict> policy_verdicts() const {
    return policy ? policy->verdicts(*this) : std::vector<PolicyVerdict>();
  }

  /// What ran for a shape: "emulated", "hardware", "modelled", "emulated and modelled" or "nothing".
  std::string_view what_ran(const ShapeResult& result) const;
};

Verdict verdict_of(const std::vector<TargetReport>& reports);

std::string_view name_of(Outcome::Status status);

}  // namespace mxv::check
