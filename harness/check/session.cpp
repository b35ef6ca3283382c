#include "check/session.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "check/cannot_check.hpp"
#include "check/limits.hpp"
#include "check/repeats.hpp"
#include "diagnose/wording.hpp"

namespace mxv::check {
namespace {

using Status = Outcome::Status;

constexpr std::uint64_t kSampledWorkgroups = 256;

void settle_status(Outcome& outcome) {
  const Finding* unsupported = outcome.activity.find(FindingKind::unsupported);
  if (outcome.activity.has_error()) {
    outcome.status = Status::failed;
  } else if (unsupported != nullptr || !outcome.output_is_right) {
    outcome.status = Status::unchecked;
    outcome.reason = unsupported != nullptr ? kUsesUnsupported : "it gave no output";
  } else {
    outcome.status = Status::passed;
  }
}

/// Gives the errors of a repeat call the kind and the words of what changed.
void blame(const Repeat& repeat, Activity& activity) {
  bool is_blamed = false;
  std::erase_if(activity.findings,
                [&](const Finding& finding) { return is_wrong_output(finding) && std::exchange(is_blamed, true); });
  for (Finding& finding : activity.findings) {
    if (!is_wrong_output(finding)) continue;
    finding = {repeat.kind, Severity::error,
               fmt::format("it was right at first, but not {}: {}", repeat.change, finding.message), repeat.change};
  }
}

}  // namespace

Session::Session(Target target, RunOptions options, Contract contract)
    : target_(std::move(target)), options_(std::move(options)), contract_(std::move(contract)) {}

Session::~Session() = default;

WorkerProcess& Session::worker() {
  if (target_.command.empty()) throw CannotCheck("it did not build");
  if (!worker_)
    worker_ = std::make_unique<WorkerProcess>(target_, loading_limits(target_, options_), options_.show_output);
  return *worker_;
}

WorkerProcess& Session::callable_worker() {
  const protocol::Loaded& state = loaded();
  if (!state.entries.empty()) return *worker_;
  throw CannotCheck(state.activity.findings.empty() ? state.failure : state.activity.findings.front().message);
}

void Session::restart() {
  worker_.reset();
  history_.clear();
  resident_.reset();
}

Session::ExpectationPtr Session::expect(Entry entry, std::shared_ptr<const fixtures::Problem> problem) const {
  return std::make_shared<const Expectation>(
      expectation_of(entry, std::move(problem),
                     {.threads = options_.threads, .bf16_partials = contract_.bf16_partials, .omit_equal_ends = true}));
}

bool Session::may_work_ahead(Shape shape) const {
  // Two large cases at once would double the memory that a check needs.
  constexpr double kMostBytes = 32 << 20;
  return options_.threads != 1 && buffer_bytes(shape) <= kMostBytes;
}

void Session::prepare(const Case& next) {
  if (!may_work_ahead(next.shape)) return;
  if (prepared_.size() == 2) prepared_.erase(prepared_.begin());
  prepared_.emplace_back(
      next, std::async(std::launch::async, [this, next] { return expect(next.entry, problem_of(next, contract_)); }));
}

Session::ExpectationPtr Session::take_prepared(const Case& test) {
  const auto found = std::ranges::find(prepared_, test, &decltype(prepared_)::value_type::first);
  if (found == prepared_.end()) return expect(test.entry, problem_of(test, contract_));
  std::future<ExpectationPtr> ready = std::move(found->second);
  prepared_.erase(found);
  return ready.get();
}

CallResult Session::perform(const Call& call) {
  const Shape shape = shape_for(call.entry, call.problem->recipe.shape);
  Settings settings = emulator_settings(shape, options_);
  if (samples(call)) settings.sample_workgroups = kSampledWorkgroups;
  CallResult result =
      make_call(callable_worker(), call, target_.c_row_multiple, settings, call_limits(shape, target_, options_));
  for (Finding& finding : result.activity.findings) {
    // What cannot be emulated is not thereby wrong.
    if (finding.kind == FindingKind::unsupported) finding.severity = Severity::warning;
  }
  if (!result.worker_is_healthy) restart();
  return result;
}

CallResult Session::run(Entry entry, const fixtures::Problem& problem, std::optional<int> splits) {
  resident_.reset();
  return perform({.entry = entry, .problem = &problem, .splits = splits});
}

Outcome Session::judge(const Call& call, CallResult result, const ExpectationPtr& expected) {
  Outcome outcome{.activity = std::move(result.activity)};
  std::vector<Finding>& findings = outcome.activity.findings;
  if (samples(call)) {
    // What the other workgroups would have written is undefined, through no fault of the kernel.
    std::erase_if(findings, [](const Finding& finding) { return finding.kind == FindingKind::uninitialized; });
  }
  if (result.status == protocol::Status::finished) {
    Comparison comparison = compare(call, *expected, result, samples(call));
    if (comparison.errors.size() > 0 && borrow_states(call, result))
      comparison = compare(call, *expected, result, samples(call));
    findings.insert(findings.end(), comparison.findings.begin(), comparison.findings.end());
    outcome.output_is_right = comparison.errors.size() == 0;
    // A real GPU may not show its launches.
    outcome.launched =
        !outcome.activity.launches.empty() || (target_.device != DeviceKind::emulator && comparison.wrote_anything);
    outcome.leaderboard_accepts = comparison.leaderboard_accepts;
    outcome.judged = comparison.judged;
    outcome.judged_exactly = comparison.judged_exactly;
    if (!outcome.output_is_right) {
      outcome.evidence =
          std::make_shared<const Evidence>(Evidence{expected, std::move(result.outputs), std::move(comparison.errors)});
    }
  }
  settle_status(outcome);
  if (result.status == protocol::Status::declined && outcome.status != Status::failed)
    outcome.status = Status::declined;
  return outcome;
}

Outcome Session::first_call(const Case& test) {
  resident_.reset();
  const ExpectationPtr expected = take_prepared(test);
  history_.push_back(test);
  const Call call{.entry = test.entry, .problem = expected->problem.get(), .stretched_to = test.stretched_to};
  Outcome outcome = judge(call, perform(call), expected);
  if (outcome.output_is_right && worker_ && outcome.activity.find(FindingKind::input_modified) == nullptr)
    resident_ = expected;
  if (outcome.status == Status::passed && !outcome.launched) {
    outcome.status = Status::unchecked;
    outcome.reason = outcome.activity.modelled.empty() ? kNothingLaunched : "only modelled library calls ran";
  }
  return outcome;
}

Outcome Session::repeat_call(const Case& test, const Repeat& repeat, const ExpectationPtr& first) {
  const bool keeps_data = first && repeat.problem == first->problem;
  if (!keeps_data) resident_.reset();
  // The answer is worked out while the kernel runs.
  auto expected = std::async(keeps_data || !may_work_ahead(test.shape) ? std::launch::deferred : std::launch::async,
                             [&] { return keeps_data ? first : expect(test.entry, repeat.problem); });
  const Call call{test.entry, repeat.problem.get(), test.stretched_to, repeat.pad_byte, repeat.poison, repeat.reuses};
  CallResult result = perform(call);
  Outcome outcome = judge(call, std::move(result), expected.get());
  if (outcome.status == Status::declined) {
    outcome.activity.findings.push_back({FindingKind::unwritten_output, Severity::error, "it declined the shape"});
    outcome.status = Status::failed;
  }
  blame(repeat, outcome.activity);
  if (outcome.output_is_right) return outcome;
  resident_.reset();
  // Perhaps any second call goes wrong, whatever has changed.
  if (worker_ && keeps_data && outcome.evidence && repeat.kind != FindingKind::stale_state) {
    Outcome unchanged = repeat_call(test, plain_repeat(first->problem), first);
    if (unchanged.evidence) return unchanged;
  }
  return outcome;
}

Outcome Session::check(const Case& test, Property property) {
  Outcome outcome;
  if (property == Property::agreement || !resident_ || history_.back() != test) {
    outcome = first_call(test);
  } else {
    outcome.output_is_right = outcome.leaderboard_accepts = true;
  }
  if (ExpectationPtr first = resident_) {
    for (Repeat& repeat : repeats_of(property, test.entry, first->problem)) {
      // Inputs and answers that have been replaced are let go at once: on a large shape they are most of our memory.
      if (first && repeat.problem != first->problem) first.reset();
      Outcome next = repeat_call(test, std::exchange(repeat, {}), first);
      if (!outcome.activity.launches.empty()) next.activity.launches.clear();
      outcome.activity.add(std::move(next.activity));
      outcome.output_is_right = next.output_is_right;
      outcome.leaderboard_accepts = next.leaderboard_accepts;
      outcome.evidence = next.evidence;
      if (next.status != Status::passed) settle_status(outcome);
      if (!next.output_is_right) break;
    }
  }
  return outcome;
}

bool Session::borrow_states(Call call, CallResult& result) {
  if (options_.sanitize || target_.device != DeviceKind::emulator) return false;
  if (!watched_twin_) {
    RunOptions watched = options_;
    watched.sanitize = true;
    watched.show_output = false;
    watched_twin_ = std::make_unique<Session>(target_, watched, contract_);
  }
  call.reuses = {};
  CallResult watched = watched_twin_->perform(call);
  if (!std::ranges::equal(watched.outputs, result.outputs, {}, &Output::bytes, &Output::bytes)) return false;
  result.outputs = std::move(watched.outputs);
  return true;
}

Probe Session::probe(Entry entry, Shape shape) {
  Settings settings = emulator_settings(shape, options_);
  settings.sanitize = false;
  settings.threads = 1;
  settings.sample_workgroups = 1;
  const protocol::Reply reply =
      make_blank_call(callable_worker(), entry, shape, settings, call_limits(shape, target_, options_));
  if (!reply.healthy) restart();
  Probe probe{.accepted = reply.status != protocol::Status::declined,
              .returned = reply.healthy,
              .timed_out = std::ranges::count(reply.activity.findings, kTimeoutSite, &Finding::site) > 0,
              .route = diagnose::joined(reply.activity.kernels(), " + ")};
  for (const LaunchRecord& launch : reply.activity.launches) {
    probe.instructions += static_cast<double>(launch.instructions) * static_cast<double>(launch.workgroups) /
                          static_cast<double>(std::max<std::uint64_t>(launch.workgroups_run, 1));
  }
  return probe;
}

std::vector<KernelListing> Session::listing() {
  if (!worker_ || target_.device != DeviceKind::emulator) return {};
  protocol::Reply reply = worker_->ask({.wants_listing = true}, loading_limits(target_, options_));
  if (!reply.healthy) restart();
  return std::move(reply.listing);
}

}  // namespace mxv::check
