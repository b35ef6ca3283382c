#include "check/finding_merger.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "check/repeats.hpp"
#include "diagnose/wording.hpp"
#include "support/add_once.hpp"

namespace mxv::check {
namespace {

using Status = Outcome::Status;

int weight_of(Status status) { return status == Status::failed ? 2 : status == Status::unchecked ? 1 : 0; }

}  // namespace

std::string identity_of(const Finding& finding, const Entry& entry, const Outcome& outcome) {
  if (!is_wrong_output(finding)) {
    const std::string& site = finding.site.empty() ? finding.message : finding.site;
    return fmt::format("{}|{}|{}", name_of(finding.kind), finding.is_error(), site);
  }
  // Where a sanitizer has found an error, that is the likely cause, whichever kernels ran.
  for (const Finding& other : outcome.activity.findings) {
    if (other.is_error() && !other.locations.empty())
      return fmt::format("{}|{}|{}", name_of(finding.kind), entry->symbol, other.site);
  }
  return fmt::format("{}|{}|{}|{}", name_of(finding.kind), entry->symbol,
                     diagnose::joined(outcome.activity.kernels(), ","), finding.site);
}

ShapeResult& FindingMerger::result_for(const Case& test) {
  const auto found = std::ranges::find_if(report_.shapes, [&](const ShapeResult& result) {
    return result.entry == test.entry && result.shape == test.called_shape();
  });
  return found != report_.shapes.end() ? *found
                                       : report_.shapes.emplace_back(ShapeResult{test.entry, test.called_shape()});
}

void FindingMerger::count(const Case& test, const Outcome& outcome) {
  ShapeResult& result = result_for(test);
  if (outcome.status == Status::declined) {
    if (result.cases == 0) result.status = Status::declined;
    report_.declined += declined_.insert({test.entry, test.called_shape()}).second;
    return;
  }
  ran_.insert(test.entry);
  if (outcome.launched || !outcome.activity.modelled.empty()) launched_.insert(test.entry);
  if (result.cases++ == 0) result.launches = outcome.activity.launches;
  ++report_.cases;
  report_.judged += outcome.judged;
  report_.judged_exactly += outcome.judged_exactly;
  if (!outcome.readings.empty()) {
    const Names before = result.readings;
    std::erase_if(result.readings,
                  [&](const std::string& each) { return std::ranges::count(outcome.readings, each) == 0; });
    if (result.cases == 1) result.readings = outcome.readings;
    if (!before.empty() && result.readings.empty()) {
      result.status = Status::failed;
      report_.add_finding(
          {FindingKind::mismatch, Severity::error,
           fmt::format(
               "no one way of rounding explains all its outputs on {}: until now it {}, but with {} values it {}",
               to_string(test.shape), before.front(), test.values, outcome.readings.front()),
           "readings"});
    }
  }
  if (!outcome.is_close || outcome.status == Status::unchecked) return;
  report_.is_close &= *outcome.is_close;
  if (test.is_plain()) result.is_close = result.is_close.value_or(true) && *outcome.is_close;
}

std::string FindingMerger::identify(const Finding& finding, const Case& test, const Outcome& outcome) {
  std::string identity = identity_of(finding, test.entry, outcome);
  if (!is_wrong_output(finding)) return identity;
  const std::pair key{std::string(name_of(finding.kind)) + (outcome.has_nonfinite ? " nonfinite" : ""),
                      Place{test.entry, test.shape}};
  if (test.is_plain()) return wrong_when_plain_[key] = identity;
  // If the shape is wrong with plain values too, this class of values has found no new fault.
  const auto plain = wrong_when_plain_.find(key);
  if (plain != wrong_when_plain_.end()) return plain->second;
  return fmt::format("{}|{}", identity_of({.kind = finding.kind}, test.entry, outcome), test.values);
}

void FindingMerger::record(const Case& test, Property property, const Outcome& outcome,
                           const std::vector<Case>& history) {
  if (property == Property::agreement) count(test, outcome);
  ShapeResult& result = result_for(test);
  if (weight_of(outcome.status) > weight_of(result.status)) result.status = outcome.status;
  report_.needs_new_addresses |= outcome.needs_new_addresses;
  if (outcome.status == Status::unchecked) add_once(report_.unchecked_reasons, outcome.reason);
  for (const std::string& call : outcome.activity.modelled) add_once(result.modelled, call);
  for (const std::string& note : outcome.activity.notes) add_once(report_.notes, note);
  for (const std::string& kernel : outcome.activity.kernels()) add_once(report_.kernels, kernel);

  for (const Finding& finding : outcome.activity.findings) {
    const std::string identity = identify(finding, test, outcome);
    auto suspect = std::ranges::find(suspects_, identity, &Suspect::identity);
    if (suspect == suspects_.end()) {
      const Failure failure{
          .finding = finding, .reproduction = Reproduction{test, property}, .kernels = outcome.activity.kernels()};
      suspect = suspects_.insert(
          suspect, {identity, failure, finding.is_error() ? history : std::vector<Case>(), outcome.has_nonfinite});
    }
    add_once(suspect->failure.seen_on, test.called_shape());
  }
}

bool FindingMerger::has_error() const {
  return std::ranges::any_of(suspects_, [](const Suspect& suspect) { return suspect.failure.finding.is_error(); });
}

void FindingMerger::excuse_entries_that_never_launched() {
  for (const Entry& entry : ran_) {
    if (launched_.contains(entry)) continue;
    add_once(report_.unchecked_reasons, std::string(kNothingLaunched));
    std::erase_if(suspects_, [&](const Suspect& suspect) {
      const Finding& finding = suspect.failure.finding;
      return suspect.failure.reproduction->test.entry == entry &&
             (is_wrong_output(finding) || finding.kind == FindingKind::uninitialized);
    });
    for (ShapeResult& result : report_.shapes) {
      if (result.entry != entry || result.cases == 0) continue;
      result.status = Status::unchecked;
      result.is_close.reset();
    }
  }
}

}  // namespace mxv::check
