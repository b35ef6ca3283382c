#include "check/check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "check/causes.hpp"
#include "check/investigator.hpp"
#include "check/suite_run.hpp"
#include "fixtures/store.hpp"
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

/// Loads the target, and gives its entry points.
std::vector<Entry> open_target(Session& session, TargetReport& report) {
  const Target& target = session.target();
  report.device = target.device;
  report.is_submission = target.is_submission;
  report.sanitized = target.device == DeviceKind::emulator && session.options().sanitize;
  for (const Finding& finding : target.findings) report.add_finding(finding);
  const protocol::Loaded& loaded = session.loaded();
  report.device_name = session.device_name();
  report.notes = loaded.activity.notes;
  for (Finding finding : loaded.activity.findings) {
    if (finding.kind == FindingKind::unsupported) {
      finding.severity = Severity::warning;
      add_once(report.gaps, std::string(kUsesUnsupported));
    }
    report.add_finding(finding);
  }
  if (loaded.entries.empty() && report.gaps.empty()) {
    report.gaps.push_back(loaded.failure.empty() ? "it did not load" : loaded.failure);
  }
  return loaded.entries;
}

void save_cases(const Session& session, const std::filesystem::path& parent, TargetReport& report) {
  for (auto fault = report.faults.begin(); fault != report.faults.end(); ++fault) {
    if (!fault->finding.is_error() || !fault->reproduction) continue;
    const auto saved = std::find_if(report.faults.begin(), fault, [&](const Fault& other) {
      return !other.replay.empty() && other.reproduction == fault->reproduction && (other.evidence || !fault->evidence);
    });
    try {
      fault->replay = saved != fault ? saved->replay : save_case(parent, session, *fault);
    } catch (const std::runtime_error& error) {
      report.notes.push_back(fmt::format("failing cases could not be saved: {}", error.what()));
      return;
    }
  }
}

void run_suite(const Target& target, const CheckOptions& options, TargetReport& report) {
  Session session(target, options.run, options.contract);
  if (options.progress) options.progress(target.name + ": loading");
  const std::vector<Entry> entries = open_target(session, report);
  if (entries.empty()) return;
  SuiteRun(session, options, report).run(entries);
  if (!options.out.empty() && !options.stop_at_first_error) save_cases(session, options.out, report);
}

}  // namespace

void require_valid(const CheckOptions& options) {
  options.contract.require_known_names();
  for (const auto* shapes : {&options.shapes, &options.table_shapes}) {
    for (const Shape shape : *shapes) {
      require_legal(shape);
      fixtures::require_fit(recipe_of({.shape = shape}, options.contract));
    }
  }
  if (options.shard.count == 0 || options.shard.index > options.shard.count) {
    throw InputError(fmt::format("there is no shard {0}/{1}: they run from 1/{1} to {1}/{1}", options.shard.index,
                                 options.shard.count));
  }
  if (!options.fixtures.empty()) fixtures::read_manifest(options.fixtures);
}

TargetReport check_target(const Target& target, const CheckOptions& options) {
  require_valid(options);
  return make_report(target.name, [&](TargetReport& report) { run_suite(target, options, report); });
}

TargetReport check_target(const std::string& name, const TargetOptions& target_options, const CheckOptions& options) {
  require_valid(options);
  return make_report(name, [&](TargetReport& report) {
    report.device = device_for(name, target_options);
    if (options.progress) options.progress(name + ": building");
    run_suite(prepare_target(name, target_options), options, report);
  });
}

TargetReport replay(const SavedCase& saved, const std::filesystem::path& path) {
  return make_report(saved.target, [&](TargetReport& report) {
    const auto& [test, property, prelude] = saved.reproduction;
    report.device = device_for(saved.target, saved.target_options);
    Session session(prepare_target(saved.target, saved.target_options), saved.run, saved.contract);
    const std::vector<Entry> entries = open_target(session, report);
    if (entries.empty()) return;
    if (std::ranges::count(entries, test.entry) == 0) {
      report.gaps.push_back(fmt::format("no entry point: it does not export {}", symbol_of(test.entry)));
      return;
    }
    const Outcome outcome = reproduce(session, saved.reproduction);
    if (outcome.status == Outcome::Status::declined) report.gaps.emplace_back("it declined the shape");
    Tally tally(report);
    tally.record(test, Property::agreement, outcome, {});
    for (Suspect& suspect : tally.finish()) {
      Fault& fault = report.faults.emplace_back(std::move(suspect.fault));
      fault.reproduction = saved.reproduction;
      if (!fault.finding.is_error()) continue;
      fault.replay = path;
      if (is_wrong_output(fault.finding) || property != Property::agreement) fault.evidence = outcome.evidence;
      if (!prelude.empty()) fault.finding = after_earlier_calls(fault.finding, prelude);
      name_cause(session, fault);
    }
  });
}

}  // namespace mxv::check
