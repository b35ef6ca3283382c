#include "check/check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "check/shrinker.hpp"
#include "check/suite_run.hpp"
#include "diagnose/wording.hpp"
#include "operations/stored/store.hpp"
#include "support/add_once.hpp"
#include "support/error.hpp"

namespace mxv::check {
namespace {

using Clock = std::chrono::steady_clock;

TargetReport make_report(const std::string& name, const std::function<void(TargetReport&)>& work) {
  const auto start = Clock::now();
  TargetReport report{.name = name};
  report.attempt([&] { work(report); });
  report.seconds = std::chrono::duration<double>(Clock::now() - start).count();
  report.settle();
  return report;
}

std::string lack_of_entry(const Target& target) {
  if (!target.function.empty())
    throw InputError(fmt::format("{} exports no function {} as extern \"C\"", target.file.string(), target.function));
  return fmt::format("no entry point: it exports none of {} as extern \"C\". FILE::FUNCTION checks any function",
                     diagnose::listed(fixed_symbols()));
}

/// Loads the target, and gives its entry points.
std::vector<Entry> open_target(Session& session, TargetReport& report) {
  const Target& target = session.target();
  report.device = target.device;
  report.policy = target.options.policy;
  report.sanitized = target.device == DeviceKind::emulator && session.options().sanitize;
  for (const Finding& finding : target.findings) report.add_finding(finding);
  const protocol::Loaded& loaded = session.loaded();
  report.device_name = session.device_name();
  report.notes = loaded.activity.notes;
  for (const std::string& note : target.notes) report.notes.push_back(note);
  for (Finding finding : loaded.activity.findings) {
    if (finding.kind == FindingKind::unsupported) {
      finding.severity = Severity::warning;
      add_once(report.unchecked_reasons, std::string(kUsesUnsupported));
    }
    report.add_finding(finding);
  }
  report.entries = session.entries();
  if (report.entries.empty() && report.unchecked_reasons.empty())
    report.unchecked_reasons.push_back(!loaded.failure.empty()            ? loaded.failure
                                       : loaded.activity.findings.empty() ? lack_of_entry(target)
                                                                          : "it did not load");
  return report.entries;
}

void save_cases(const Session& session, const std::filesystem::path& parent, TargetReport& report) {
  for (auto failure = report.failures.begin(); failure != report.failures.end(); ++failure) {
    if (!failure->finding.is_error() || !failure->reproduction) continue;
    const auto saved = std::find_if(report.failures.begin(), failure, [&](const Failure& other) {
      return !other.replay.empty() && other.reproduction == failure->reproduction &&
             (other.evidence || !failure->evidence);
    });
    try {
      failure->replay = saved != failure ? saved->replay : save_case(parent, session, *failure);
    } catch (const std::runtime_error& error) {
      report.notes.push_back(fmt::format("failing cases could not be saved: {}", error.what()));
      return;
    }
  }
}

void run_suite(const Target& target, const CheckOptions& options, TargetReport& report) {
  Session session(target, options.run);
  if (options.progress) options.progress(target.name + ": loading");
  const std::vector<Entry> entries = open_target(session, report);
  if (entries.empty()) return;
  SuiteRun(session, options, report).run(entries);
  if (!options.out.empty() && !options.stop_at_first_error) save_cases(session, options.out, report);
}

}  // namespace

void require_valid(const CheckOptions& options) {
  if (options.shard.count == 0 || options.shard.index > options.shard.count) {
    throw InputError(fmt::format("there is no shard {0}/{1}: they run from 1/{1} to {1}/{1}", options.shard.index,
                                 options.shard.count));
  }
  if (!options.fixtures.empty()) operations::read_manifest(options.fixtures);
}

TargetReport check_target(const Target& target, const CheckOptions& options) {
  require_valid(options);
  return make_report(target.name, [&](TargetReport& report) { run_suite(target, options, report); });
}

TargetReport check_target(const std::string& name, const TargetOptions& target_options, const CheckOptions& options) {
  require_valid(options);
  return make_report(name, [&](TargetReport& report) {
    report.device = device_for(name, target_options);
    report.policy = target_options.policy;
    if (options.progress) options.progress(name + ": building");
    run_suite(prepare_target(name, target_options), options, report);
  });
}

TargetReport replay(const SavedCase& saved, const std::filesystem::path& path) {
  return make_report(saved.target, [&](TargetReport& report) {
    report.policy = saved.target_options.policy;
    report.device = device_for(saved.target, saved.target_options);
    Session session(prepare_target(saved.target, saved.target_options), saved.run);
    const std::vector<Entry> entries = open_target(session, report);
    if (entries.empty()) return;
    const Reproduction reproduction = reproduction_of(saved, session);
    const auto& [test, property, prelude] = reproduction;
    const Outcome outcome = reproduce(session, reproduction);
    if (outcome.status == Outcome::Status::declined) report.unchecked_reasons.emplace_back("it declined the shape");
    FindingMerger merger(report);
    merger.record(test, Property::agreement, outcome, {});
    for (Suspect& suspect : merger.finish()) {
      Failure& failure = report.failures.emplace_back(std::move(suspect.failure));
      failure.reproduction = reproduction;
      if (!failure.finding.is_error()) continue;
      failure.replay = path;
      if (is_wrong_output(failure.finding) || property != Property::agreement) failure.evidence = outcome.evidence;
      if (!prelude.empty()) failure.finding = after_earlier_calls(failure.finding, prelude);
      name_cause(session, failure);
    }
  });
}

}  // namespace mxv::check
