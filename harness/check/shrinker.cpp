#include "check/shrinker.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "check/generators.hpp"
#include "check/limits.hpp"
#include "check/tracing.hpp"
#include "support/add_once.hpp"

namespace mxv::check {
namespace {

/// One try costs Python about as much as this many wave instructions, since it may compile.
constexpr double kPythonTryCost = 3e6;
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
bool are_one(const Failure& left, const Failure& right) {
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

void name_cause(Session& session, Failure& failure) {
  if (failure.finding.kind != FindingKind::mismatch || !failure.evidence) return;
  const Case& test = failure.reproduction->test;
  if (test.stretched_to || !test.entry.operation().diagnose) return;
  failure.diagnosis =
      test.entry.operation().diagnose(*failure.evidence->expected->inputs, failure.evidence->outputs,
                                      [&](const Inputs& probe) { return session.run(test.entry, probe).outputs; });
}

const Outcome& Shrinker::try_quickly(const Reproduction& attempt) {
  const auto known = std::ranges::find(quick_, attempt, &Record::value_type::first);
  if (known != quick_.end()) return known->second;
  Outcome outcome = session_.check(attempt.test, attempt.property);
  budget_ -= session_.target().is_python ? kPythonTryCost : 1e5 + attempt.test.bytes() / 4;
  for (const LaunchRecord& launch : outcome.activity.launches) budget_ -= static_cast<double>(launch.instructions);
  if (session_.history().empty()) budget_ -= kWorkerStartCost;
  outcome.evidence.reset();
  return quick_.emplace_back(attempt, std::move(outcome)).second;
}

const Outcome& Shrinker::try_afresh(const Reproduction& attempt) {
  const auto known = std::ranges::find(fresh_, attempt, &Record::value_type::first);
  if (known != fresh_.end()) return known->second;
  return fresh_.emplace_back(attempt, reproduce(session_, attempt)).second;
}

Case Shrinker::shrunk(const Suspect& suspect) {
  const Failure& failure = suspect.failure;
  const Reproduction& original = *failure.reproduction;
  if (!space_of_ || original.test.stored || original.test.stretched_to) return original.test;
  ShapeSpace& space = space_of_(original.test.entry);
  const std::string route = space.at(original.test.shape).route;
  return shrink(original.test, [&](const Case& candidate) {
    const Reproduction attempt{candidate, original.property};
    const bool is_known = std::ranges::count(quick_, attempt, &Record::value_type::first) > 0;
    if ((budget_ <= 0 && !is_known) || !space.reaches(candidate.shape, route)) return false;
    const Outcome& outcome = try_quickly(attempt);
    const Finding* seen = find_same(failure.finding, outcome);
    if (seen == nullptr || !is_wrong_output(*seen)) return seen != nullptr;
    if (!original.test.is_plain()) return outcome.has_nonfinite == suspect.has_nonfinite;
    // A smaller case that shows another suspect's fault would hide this one.
    const std::string identity = identity_of(*seen, candidate.entry, outcome);
    return identity == suspect.identity || std::ranges::count(identities_, identity) == 0;
  });
}

bool Shrinker::confirm(Failure& failure, const Reproduction& attempt) {
  // Python takes long to start, so only what an earlier call could well explain is run afresh.
  const bool is_cheap = !session_.target().is_python;
  const Outcome& outcome = is_cheap || is_about_values(failure.finding) ? try_afresh(attempt) : try_quickly(attempt);
  const Finding* seen = find_same(failure.finding, outcome);
  if (seen == nullptr) return false;
  failure.finding = *seen;
  failure.reproduction = attempt;
  failure.kernels = outcome.activity.kernels();
  if (is_about_values(*seen) || attempt.property != Property::agreement) failure.evidence = outcome.evidence;
  return true;
}

void Shrinker::trace_to_earlier_calls(Suspect& suspect) {
  Failure& failure = suspect.failure;
  const Reproduction alone = *failure.reproduction;
  std::vector<std::vector<Case>> preludes;
  if (!suspect.history.empty()) preludes = {{suspect.history.back()}};
  const auto same_shape = std::ranges::find(suspect.history, alone.test.shape, &Case::shape);
  if (same_shape != suspect.history.end()) add_once(preludes, {*same_shape});
  if (!suspect.history.empty()) add_once(preludes, suspect.history);
  for (const std::vector<Case>& prelude : preludes) {
    if (!confirm(failure, {alone.test, alone.property, prelude})) continue;
    failure.finding = after_earlier_calls(failure.finding, prelude);
    return;
  }
  failure.finding.message +=
      "\nIt did not happen again in a new process, so it depends on timing or on what ran before.";
}

void Shrinker::rule_out_plain_mismatch(Failure& failure) {
  if (failure.finding.kind != FindingKind::stale_state || !failure.evidence || !failure.reproduction->prelude.empty())
    return;
  const Case& first = failure.reproduction->test;
  Case alone = case_of(first.entry, failure.evidence->expected->inputs);
  alone.stretched_to = first.stretched_to;
  Failure plain{.finding = {FindingKind::mismatch}, .seen_on = failure.seen_on};
  if (confirm(plain, {alone})) failure = std::move(plain);
}

void Shrinker::point_to_values(Failure& failure) {
  const Case& test = failure.reproduction->test;
  if (failure.finding.kind != FindingKind::mismatch || test.is_plain() || test.stored) return;
  if (!try_quickly({test.plain()}).output_is_right) return;
  failure.finding.message += fmt::format("\nWith {} values this shape is right, so look at how {} values are handled.",
                                         test.plain().values, test.values);
}

void Shrinker::examine(Suspect& suspect) {
  Failure& failure = suspect.failure;
  // Each try at a hang would take as long as the first.
  if (!failure.finding.is_error() || failure.finding.kind == FindingKind::hang) return;
  const Reproduction original = *failure.reproduction;
  if (!confirm(failure, {shrunk(suspect), original.property}) && !confirm(failure, original))
    trace_to_earlier_calls(suspect);
  rule_out_plain_mismatch(failure);
  point_to_values(failure);
  name_cause(session_, failure);
}

// Some causes, such as outputs in the wrong order, need more than the least shape to show.
void Shrinker::seek_cause_before_shrinking(Failure& failure, const Reproduction& original) {
  if (!failure.diagnosis || failure.cause() || failure.reproduction == original) return;
  Failure larger = failure;
  if (!confirm(larger, original)) return;
  name_cause(session_, larger);
  if (!larger.cause()) return;
  larger.diagnosis->errors = std::move(failure.diagnosis->errors);
  larger.diagnosis->notes.push_back(fmt::format("The cause was found at {}. The shrunk case is too small to show it.",
                                                to_string(original.test.shape)));
  failure.diagnosis = std::move(larger.diagnosis);
}

// Mismatches whose traces take one route are one fault. Each trace costs a recording, so there is a limit.
void Shrinker::trace_and_merge(std::vector<Failure>& failures, bool is_explained) {
  constexpr std::size_t kMostTraced = 6;
  std::size_t traced = 0;
  std::vector<Failure> distinct;
  for (Failure& failure : failures) {
    try {
      if (failure.finding.kind == FindingKind::mismatch && ++traced <= kMostTraced)
        trace_mismatch(session_, failure, is_explained);
    } catch (const std::exception& error) {
      failure.finding.message += fmt::format("\nIt could not be traced: {}", error.what());
    }
    const auto twin = std::ranges::find_if(distinct, [&](const Failure& other) {
      return failure.trace && other.trace && failure.trace->operand == other.trace->operand &&
             !failure.finding.locations.empty() && failure.finding.locations == other.finding.locations &&
             (!failure.cause() || failure.cause() == other.cause());
    });
    if (twin == distinct.end()) {
      distinct.push_back(std::move(failure));
    } else {
      for (const Sizes& shape : failure.seen_on) add_once(twin->seen_on, shape);
    }
  }
  failures = std::move(distinct);
}

std::vector<Failure> Shrinker::investigate(std::vector<Suspect> suspects) {
  for (const Suspect& suspect : suspects) identities_.push_back(suspect.identity);
  std::vector<Failure> failures;
  for (Suspect& suspect : suspects) {
    const Reproduction original = *suspect.failure.reproduction;
    auto twin = failures.end();
    try {
      examine(suspect);
      const auto is_twin = [&](const Failure& failure) { return are_one(failure, suspect.failure); };
      twin = std::ranges::find_if(failures, is_twin);
      seek_cause_before_shrinking(twin != failures.end() ? *twin : suspect.failure, original);
      if (twin == failures.end()) twin = std::ranges::find_if(failures, is_twin);
    } catch (const std::exception& error) {
      suspect.failure.finding.message += fmt::format("\nIt could not be looked into further: {}", error.what());
    }
    if (twin == failures.end()) {
      failures.push_back(std::move(suspect.failure));
      continue;
    }
    for (const Sizes& shape : suspect.failure.seen_on) add_once(twin->seen_on, shape);
    const Case& test = suspect.failure.reproduction->test;
    if (suspect.failure.cause() && test.is_plain() && test.work() < twin->reproduction->test.work()) {
      suspect.failure.seen_on = std::move(twin->seen_on);
      *twin = std::move(suspect.failure);
    }
  }
  const bool is_explained = std::ranges::any_of(
      failures, [](const Failure& each) { return each.finding.is_error() && !is_about_values(each.finding); });
  trace_and_merge(failures, is_explained);
  for (Failure& failure : failures) {
    if (failure.diagnosis) failure.diagnosis->cause_known_elsewhere |= is_explained;
  }
  return failures;
}

Finding after_earlier_calls(Finding finding, const std::vector<Case>& prelude) {
  const std::string earlier = prelude.size() == 1 ? "a call on " + to_string(prelude[0].called_shape())
                                                  : fmt::format("{} earlier calls", prelude.size());
  if (!is_wrong_output(finding)) {
    finding.message += "\nIt happens only after " + earlier + ".";
    return finding;
  }
  return {FindingKind::stale_state, Severity::error,
          fmt::format("it is right in a new process, but not after {}: {}", earlier, finding.message), "earlier calls"};
}

}  // namespace mxv::check
