#include "check/tally.hpp"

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

std::string identity_of(const Finding& finding, Entry entry, const Outcome& outcome) {
  if (!is_wrong_output(finding)) {
    const std::string& site = finding.site.empty() ? finding.message : finding.site;
    return fmt::format("{}|{}|{}", std::string(name_of(finding.kind)), finding.is_error(), site);
  }
  return fmt::format("{}|{}|{}|{}", std::string(name_of(finding.kind)), symbol_of(entry),
                     diagnose::joined(outcome.activity.kernels(), ","), finding.site);
}

ShapeResult& Tally::result_for(const Case& test) {
  const auto found = std::ranges::find_if(report_.shapes, [&](const ShapeResult& result) {
    return result.entry == test.entry && result.shape == test.called_shape();
  });
  return found != report_.shapes.end() ? *found
                                       : report_.shapes.emplace_back(ShapeResult{test.entry, test.called_shape()});
}

void Tally::count(const Case& test, const Outcome& outcome) {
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
  if (test.entry == Entry::quant || outcome.status == Status::unchecked) return;
  report_.leaderboard_accepts &= outcome.leaderboard_accepts;
  if (test.values == ValueClass::normal) {
    result.leaderboard_accepts = result.leaderboard_accepts.value_or(true) && outcome.leaderboard_accepts;
  }
}

std::string Tally::identify(const Finding& finding, const Case& test, const Outcome& outcome) {
  std::string identity = identity_of(finding, test.entry, outcome);
  if (!is_wrong_output(finding)) return identity;
  const std::pair key{std::string(name_of(finding.kind)) + (finding.site == kNonfiniteDamage ? finding.site : ""),
                      Place{test.entry, test.shape}};
  if (test.values == ValueClass::normal) return wrong_when_plain_[key] = identity;
  // What is wrong with Gaussian values too is not the doing of these.
  const auto plain = wrong_when_plain_.find(key);
  if (plain != wrong_when_plain_.end()) return plain->second;
  return fmt::format("{}|{}", identity_of({.kind = finding.kind}, test.entry, outcome), name_of(test.values));
}

void Tally::record(const Case& test, Property property, const Outcome& outcome, const std::vector<Case>& history) {
  if (property == Property::agreement) count(test, outcome);
  ShapeResult& result = result_for(test);
  if (weight_of(outcome.status) > weight_of(result.status)) result.status = outcome.status;
  const Finding* stale = outcome.activity.find(FindingKind::stale_state);
  report_.needs_new_addresses |= stale != nullptr && stale->site == kWithNewData && !outcome.leaderboard_accepts;
  if (outcome.status == Status::unchecked) add_once(report_.gaps, outcome.reason);
  for (const std::string& call : outcome.activity.modelled) add_once(result.modelled, call);
  for (const std::string& note : outcome.activity.notes) add_once(report_.notes, note);
  for (const std::string& kernel : outcome.activity.kernels()) add_once(report_.kernels, kernel);

  for (const Finding& finding : outcome.activity.findings) {
    const std::string identity = identify(finding, test, outcome);
    auto suspect = std::ranges::find(suspects_, identity, &Suspect::identity);
    if (suspect == suspects_.end()) {
      const Fault fault{
          .finding = finding, .reproduction = Reproduction{test, property}, .kernels = outcome.activity.kernels()};
      suspect = suspects_.insert(suspect, {identity, fault, finding.is_error() ? history : std::vector<Case>()});
    }
    add_once(suspect->fault.seen_on, test.called_shape());
  }
}

bool Tally::has_error() const {
  return std::ranges::any_of(suspects_, [](const Suspect& suspect) { return suspect.fault.finding.is_error(); });
}

void Tally::excuse_entries_that_never_launched() {
  for (const Entry entry : ran_) {
    if (launched_.contains(entry)) continue;
    add_once(report_.gaps, std::string(kNothingLaunched));
    std::erase_if(suspects_, [&](const Suspect& suspect) {
      const Finding& finding = suspect.fault.finding;
      return suspect.fault.reproduction->test.entry == entry &&
             (is_wrong_output(finding) || finding.kind == FindingKind::uninitialized);
    });
    for (ShapeResult& result : report_.shapes) {
      if (result.entry != entry || result.cases == 0) continue;
      result.status = Status::unchecked;
      result.leaderboard_accepts.reset();
    }
  }
}

}  // namespace mxv::check
