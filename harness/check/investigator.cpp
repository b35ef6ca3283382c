#include "check/investigator.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "check/causes.hpp"
#include "check/generators.hpp"
#include "check/limits.hpp"
#include "support/add_once.hpp"

namespace mxv::check {
namespace {

/// One try costs a submission about as much as this many wave instructions, since it may compile.
constexpr double kSubmissionTryCost = 3e6;
constexpr double kWorkerStartCost = 1e6;

/// Whether `seen` is the fault that `wanted` is, perhaps on another case.
bool is_same_fault(const Finding& wanted, const Finding& seen) {
  return seen.kind == wanted.kind && seen.severity == wanted.severity &&
         (is_wrong_output(wanted) || seen.site == wanted.site);
}

const Finding* find_same(const Finding& wanted, const Outcome& outcome) {
  const auto& findings = outcome.activity.findings;
  const auto found = std::ranges::find_if(findings, [&](const Finding& seen) { return is_same_fault(wanted, seen); });
  return found == findings.end() ? nullptr : &*found;
}

bool is_about_values(const Finding& finding) {
  return is_wrong_output(finding) || finding.kind == FindingKind::stale_state;
}

/// Whether two faults have turned out to be one.
bool are_one(const Fault& left, const Fault& right) {
  if (left.finding.kind != right.finding.kind || !is_about_values(left.finding)) return false;
  const Reproduction& first = *left.reproduction;
  const Reproduction& second = *right.reproduction;
  if (first.test.entry != second.test.entry) return false;
  if (left.finding.kind == FindingKind::stale_state) return !second.prelude.empty();
  if (left.cause() && left.cause() == right.cause() && left.kernels == right.kernels) return true;
  return first.test.called_shape() == second.test.called_shape() && first.test.values == second.test.values;
}

}  // namespace

Outcome reproduce(Session& session, const Reproduction& reproduction) {
  if (!session.history().empty()) session.restart();
  for (const Case& earlier : reproduction.prelude) session.check(earlier);
  return session.check(reproduction.test, reproduction.property);
}

const Outcome& Investigator::try_quickly(const Reproduction& attempt) {
  const auto known = std::ranges::find(quick_, attempt, &Record::value_type::first);
  if (known != quick_.end()) return known->second;
  Outcome outcome = session_.check(attempt.test, attempt.property);
  budget_ -= session_.target().is_submission ? kSubmissionTryCost : 1e5 + buffer_bytes(attempt.test.shape) / 4;
  for (const LaunchRecord& launch : outcome.activity.launches) budget_ -= static_cast<double>(launch.instructions);
  if (session_.history().empty()) budget_ -= kWorkerStartCost;
  outcome.evidence.reset();
  return quick_.emplace_back(attempt, std::move(outcome)).second;
}

const Outcome& Investigator::try_afresh(const Reproduction& attempt) {
  const auto known = std::ranges::find(fresh_, attempt, &Record::value_type::first);
  if (known != fresh_.end()) return known->second;
  return fresh_.emplace_back(attempt, reproduce(session_, attempt)).second;
}

Case Investigator::shrunk(const Suspect& suspect) {
  const Fault& fault = suspect.fault;
  const Reproduction& original = *fault.reproduction;
  if (!space_of_ || original.test.stored || original.test.stretched_to) return original.test;
  ShapeSpace& space = space_of_(original.test.entry);
  const std::string route = space.at(original.test.shape).route;
  return shrink(original.test, [&](const Case& candidate) {
    const Reproduction attempt{candidate, original.property};
    const bool is_known = std::ranges::count(quick_, attempt, &Record::value_type::first) > 0;
    if ((budget_ <= 0 && !is_known) || !space.reaches(candidate.shape, route)) return false;
    const Outcome& outcome = try_quickly(attempt);
    const Finding* seen = find_same(fault.finding, outcome);
    if (seen == nullptr || !is_wrong_output(*seen)) return seen != nullptr;
    if (original.test.values != ValueClass::normal) {
      return (seen->site == kNonfiniteDamage) == (fault.finding.site == kNonfiniteDamage);
    }
    // A smaller case that shows another suspect's fault would hide this one.
    const std::string identity = identity_of(*seen, candidate.entry, outcome);
    return identity == suspect.identity || std::ranges::count(identities_, identity) == 0;
  });
}

bool Investigator::confirm(Fault& fault, const Reproduction& attempt) {
  // A submission takes long to start, so only what an earlier call could well explain is run afresh.
  const bool is_cheap = !session_.target().is_submission;
  const Outcome& outcome = is_cheap || is_about_values(fault.finding) ? try_afresh(attempt) : try_quickly(attempt);
  const Finding* seen = find_same(fault.finding, outcome);
  if (seen == nullptr) return false;
  fault.finding = *seen;
  fault.reproduction = attempt;
  fault.kernels = outcome.activity.kernels();
  if (is_about_values(*seen) || attempt.property != Property::agreement) fault.evidence = outcome.evidence;
  return true;
}

void Investigator::trace_to_earlier_calls(Suspect& suspect) {
  Fault& fault = suspect.fault;
  const Reproduction alone = *fault.reproduction;
  std::vector<std::vector<Case>> preludes;
  if (!suspect.history.empty()) preludes = {{suspect.history.back()}};
  const auto same_shape = std::ranges::find(suspect.history, alone.test.shape, &Case::shape);
  if (same_shape != suspect.history.end()) add_once(preludes, {*same_shape});
  if (!suspect.history.empty()) add_once(preludes, suspect.history);
  for (const std::vector<Case>& prelude : preludes) {
    if (!confirm(fault, {alone.test, alone.property, prelude})) continue;
    fault.finding = after_earlier_calls(fault.finding, prelude);
    return;
  }
  fault.finding.message += "\nIt did not happen again in a new process, so it depends on timing or on what ran before.";
}

void Investigator::rule_out_plain_mismatch(Fault& fault) {
  if (fault.finding.kind != FindingKind::stale_state || !fault.evidence || !fault.reproduction->prelude.empty()) return;
  const Case& first = fault.reproduction->test;
  Case alone = case_of(first.entry, fault.evidence->expected->problem);
  alone.stretched_to = first.stretched_to;
  Fault plain{.finding = {FindingKind::mismatch}, .seen_on = fault.seen_on};
  if (confirm(plain, {alone})) fault = std::move(plain);
}

void Investigator::point_to_values(Fault& fault) {
  const Case& test = fault.reproduction->test;
  if (fault.finding.kind != FindingKind::mismatch || test.values == ValueClass::normal || test.stored) return;
  if (!try_quickly({{test.entry, test.shape, ValueClass::normal, test.seed}}).output_is_right) return;
  fault.finding.message += fmt::format(
      "\nWith normal values this shape is right, so look at how {} values are handled.", name_of(test.values));
}

void Investigator::examine(Suspect& suspect) {
  Fault& fault = suspect.fault;
  // Each try at a hang would take as long as the first.
  if (!fault.finding.is_error() || fault.finding.kind == FindingKind::hang) return;
  const Reproduction original = *fault.reproduction;
  if (!confirm(fault, {shrunk(suspect), original.property}) && !confirm(fault, original))
    trace_to_earlier_calls(suspect);
  rule_out_plain_mismatch(fault);
  point_to_values(fault);
  name_cause(session_, fault);
}

std::vector<Fault> Investigator::investigate(std::vector<Suspect> suspects) {
  for (const Suspect& suspect : suspects) identities_.push_back(suspect.identity);
  std::vector<Fault> faults;
  for (Suspect& suspect : suspects) {
    try {
      examine(suspect);
    } catch (const std::exception& error) {
      suspect.fault.finding.message += fmt::format("\nIt could not be looked into further: {}", error.what());
    }
    const auto twin = std::ranges::find_if(faults, [&](const Fault& fault) { return are_one(fault, suspect.fault); });
    if (twin == faults.end()) {
      faults.push_back(std::move(suspect.fault));
    } else {
      for (const Shape shape : suspect.fault.seen_on) add_once(twin->seen_on, shape);
    }
  }
  return faults;
}

Finding after_earlier_calls(Finding finding, const std::vector<Case>& prelude) {
  const std::string earlier = prelude.size() == 1 ? "a call on " + describe(prelude[0].called_shape())
                                                  : fmt::format("{} earlier calls", prelude.size());
  if (!is_wrong_output(finding)) {
    finding.message += "\nIt happens only after " + earlier + ".";
    return finding;
  }
  return {FindingKind::stale_state, Severity::error,
          fmt::format("it is right in a new process, but not after {}: {}", earlier, finding.message), "earlier calls"};
}

}  // namespace mxv::check
