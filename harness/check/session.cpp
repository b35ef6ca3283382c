#include "check/session.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "check/limits.hpp"
#include "check/repeats.hpp"
#include "diagnose/wording.hpp"
#include "support/cannot_check.hpp"
#include "support/error.hpp"
#include "support/threads.hpp"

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
void blame(const Repeat& repeat, Severity severity, Activity& activity) {
  bool is_blamed = false;
  std::erase_if(activity.findings,
                [&](const Finding& finding) { return is_wrong_output(finding) && std::exchange(is_blamed, true); });
  for (Finding& finding : activity.findings) {
    if (!is_wrong_output(finding)) continue;
    finding = {repeat.kind, severity,
               fmt::format("it was right at first, but not {}: {}{}{}", repeat.change, finding.message,
                           repeat.excuse.empty() ? "" : "\n", repeat.excuse),
               repeat.change};
  }
}

void add_reached(Reached& all, const Reached& more) {
  for (const auto& [kernel, reached] : more) {
    std::string& known = all.try_emplace(kernel, reached).first->second;
    if (known.size() == reached.size()) std::ranges::transform(known, reached, known.begin(), std::bit_or<char>());
  }
}

}  // namespace

Session::Session(Target target, RunOptions options) : target_(std::move(target)), options_(std::move(options)) {}

Session::~Session() = default;

WorkerProcess& Session::worker() {
  if (target_.program.command.empty()) throw CannotCheck("it did not build");
  if (!worker_)
    worker_ = std::make_unique<WorkerProcess>(target_.program, loading_limits(target_, options_), options_.show_output);
  return *worker_;
}

WorkerProcess& Session::callable_worker() {
  const protocol::Loaded& state = loaded();
  if (!state.exports.empty()) return *worker_;
  throw CannotCheck(state.activity.findings.empty() ? state.failure : state.activity.findings.front().message);
}

const std::vector<Entry>& Session::entries() {
  if (loaded().is_bad_input) throw InputError(loaded().failure);
  if (!entries_.empty()) return entries_;
  for (const protocol::Export& exported : loaded().exports) entries_.push_back(make_entry(exported, target_.options));
  return entries_;
}

Entry Session::entry(std::string_view symbol) {
  const auto found = std::ranges::find(entries(), symbol, [](const Entry& each) { return each->symbol; });
  if (found == entries_.end()) throw CannotCheck(fmt::format("no entry point: it does not export {}", symbol));
  return *found;
}

void Session::restart() {
  worker_.reset();
  history_.clear();
  reached_.clear();
  resident_.reset();
}

ExpectationPtr Session::expect(const Entry& entry, InputsPtr inputs) const {
  operations::Answer answer = entry.operation().expect(*inputs, {.threads = options_.threads, .omit_equal_ends = true});
  return std::make_shared<const Expectation>(Expectation{std::move(inputs), std::move(answer)});
}

std::future<ExpectationPtr> Session::expect_meanwhile(const Entry& entry, InputsPtr inputs) const {
  return std::async(thread_count(options_.threads) > 1 ? std::launch::async : std::launch::deferred,
                    [this, entry, inputs = std::move(inputs)] { return expect(entry, inputs); });
}

bool Session::adopt(const Case& test, const Outcome& outcome) {
  // The listing names only the kernels that were launched here.
  const auto is_known = [&](const auto& kernel) { return reached_.contains(kernel.first); };
  if (!has_left_nothing_ || !std::ranges::all_of(outcome.reached, is_known)) return false;
  resident_.reset();
  if (test.entry.is_meant_for(test.called_shape())) history_.push_back(test);
  add_reached(reached_, outcome.reached);
  return true;
}

CallResult Session::perform(const Call& call) {
  const Case test{call.entry, call.inputs->recipe.sizes};
  Settings settings = emulator_settings(test, options_);
  if (samples(call)) settings.sample_workgroups = kSampledWorkgroups;
  CallResult result = make_call(callable_worker(), call, settings, call_limits(test, target_, options_));
  for (Finding& finding : result.activity.findings) {
    // What cannot be emulated is not thereby wrong.
    if (finding.kind == FindingKind::unsupported) finding.severity = Severity::warning;
  }
  has_left_nothing_ &= result.left_nothing;
  add_reached(reached_, result.reached);
  if (!result.worker_is_healthy) restart();
  return result;
}

CallResult Session::run(const Call& call) {
  resident_.reset();
  return perform(call);
}

CallResult Session::run(const Entry& entry, Inputs inputs) {
  resident_.reset();
  lay_out(entry.operation(), inputs);
  return perform({entry, &inputs});
}

Outcome Session::judge(const Call& call, CallResult result, const ExpectationPtr& expected) {
  Outcome outcome{.activity = std::move(result.activity), .timed_out = result.timed_out, .reached = result.reached};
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
    outcome.is_close = comparison.is_close;
    outcome.has_nonfinite = comparison.has_nonfinite;
    outcome.readings = comparison.readings;
    outcome.judged = comparison.judged;
    outcome.judged_exactly = comparison.judged_exactly;
    if (!outcome.output_is_right) {
      outcome.evidence =
          std::make_shared<const Evidence>(Evidence{expected, std::move(result.outputs), std::move(comparison.errors)});
    }
  }
  for (Finding& finding : findings) {
    if (options_.strict && !finding.is_gap()) finding.severity = Severity::error;
  }
  settle_status(outcome);
  if (result.status == protocol::Status::declined && outcome.status != Status::failed)
    outcome.status = Status::declined;
  return outcome;
}

Outcome Session::first_call(const Case& test, ExpectationPtr expected) {
  resident_.reset();
  if (!test.entry.is_meant_for(test.called_shape())) return {.status = Status::declined};
  const InputsPtr inputs = expected ? expected->inputs : inputs_of(test);
  auto coming = expected ? std::future<ExpectationPtr>() : expect_meanwhile(test.entry, inputs);
  history_.push_back(test);
  const Call call{.entry = test.entry, .inputs = inputs.get(), .stretched_to = test.stretched_to};
  CallResult result = perform(call);
  if (!expected) expected = coming.get();
  Outcome outcome = judge(call, std::move(result), expected);
  if (outcome.output_is_right && worker_ && outcome.activity.find(FindingKind::input_modified) == nullptr)
    resident_ = expected;
  if (outcome.status == Status::passed && !outcome.launched) {
    outcome.status = Status::unchecked;
    outcome.reason = outcome.activity.modelled.empty() ? kNothingLaunched : "only modelled library calls ran";
  }
  return outcome;
}

Outcome Session::repeat_call(const Case& test, const Repeat& repeat, const ExpectationPtr& first) {
  const bool keeps_data = first && repeat.inputs == first->inputs;
  if (!keeps_data) resident_.reset();
  auto coming = keeps_data ? std::future<ExpectationPtr>() : expect_meanwhile(test.entry, repeat.inputs);
  const Call call{test.entry,    repeat.inputs.get(), test.stretched_to, repeat.pad_byte,
                  repeat.poison, repeat.reuses,       repeat.descending};
  CallResult result = perform(call);
  Outcome outcome = judge(call, std::move(result), keeps_data ? first : coming.get());
  if (outcome.status == Status::declined) {
    outcome.activity.findings.push_back({FindingKind::unwritten_output, Severity::error, "it declined the shape"});
    outcome.status = Status::failed;
  }
  const bool is_excused = !repeat.excuse.empty() && !options_.strict;
  blame(repeat, is_excused ? Severity::warning : Severity::error, outcome.activity);
  if (is_excused && outcome.evidence && !outcome.activity.has_error()) outcome.status = Status::passed;
  outcome.needs_new_addresses = repeat.reuses_addresses && outcome.evidence && outcome.is_close == false;
  if (outcome.output_is_right) return outcome;
  resident_.reset();
  // Perhaps any second call goes wrong, whatever has changed.
  if (worker_ && keeps_data && outcome.evidence && repeat.kind != FindingKind::stale_state) {
    Outcome unchanged = repeat_call(test, plain_repeat(first->inputs), first);
    if (unchanged.evidence) return unchanged;
  }
  return outcome;
}

Outcome Session::check(const Case& test, Property property) {
  Outcome outcome;
  if (property == Property::agreement || !resident_ || history_.back() != test) {
    outcome = first_call(test, nullptr);
  } else {
    outcome.output_is_right = true;
  }
  if (ExpectationPtr first = resident_) {
    InputsPtr before = first->inputs;
    if (replaces_every_input(property, test.entry)) {
      before = std::make_shared<const Inputs>(Inputs{before->recipe});
      first.reset();
      resident_.reset();
    }
    std::vector<Repeat> repeats = repeats_of(property, test.entry, std::exchange(before, {}));
    for (Repeat& repeat : repeats) {
      // Inputs and answers that have been replaced are let go at once: on a large shape they are most of our memory.
      if (first && repeat.inputs != first->inputs) first.reset();
      Outcome next = repeat_call(test, std::exchange(repeat, {}), first);
      if (!outcome.activity.launches.empty()) next.activity.launches.clear();
      outcome.activity.add(std::move(next.activity));
      outcome.output_is_right = next.output_is_right;
      outcome.needs_new_addresses = next.needs_new_addresses;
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
    watched_twin_ = std::make_unique<Session>(target_, watched);
  }
  call.reuses = {};
  CallResult watched = watched_twin_->perform(call);
  has_left_nothing_ &= watched.left_nothing;
  const auto same = [](const Output& left, const Output& right) {
    return std::ranges::equal(left.stored.bytes, right.stored.bytes);
  };
  if (!std::ranges::equal(watched.outputs, result.outputs, same)) return false;
  result.outputs = std::move(watched.outputs);
  return true;
}

Probe Session::probe(const Entry& entry, const Sizes& shape) {
  Settings settings = emulator_settings({entry, shape}, options_);
  settings.sanitize = false;
  settings.poisons = false;
  settings.threads = 1;
  settings.sample_workgroups = 1;
  const protocol::Reply reply =
      make_blank_call(callable_worker(), entry, shape, settings, call_limits({entry, shape}, target_, options_));
  if (!reply.healthy) restart();
  Probe probe{.accepted = reply.status != protocol::Status::declined,
              .returned = reply.healthy,
              .timed_out = reply.timed_out,
              .route = diagnose::joined(reply.activity.kernels(), " + ")};
  for (const LaunchRecord& launch : reply.activity.launches) {
    probe.instructions += static_cast<double>(launch.instructions) * static_cast<double>(launch.workgroups) /
                          static_cast<double>(std::max<std::uint64_t>(launch.workgroups_run, 1));
  }
  return probe;
}

std::vector<KernelListing> Session::listing(bool in_full) {
  if (!worker_ || target_.device != DeviceKind::emulator) return {};
  protocol::Reply reply =
      worker_->ask({.wants_listing = true, .lists_in_full = in_full}, loading_limits(target_, options_));
  if (!reply.healthy) restart();
  for (auto& [kernel, instructions, identity] : reply.listing) {
    const auto reached = reached_.find(identity);
    if (reached == reached_.end() || reached->second.size() != instructions.size()) continue;
    for (std::size_t i = 0; i < instructions.size(); ++i) instructions[i].reached |= reached->second[i] == '1';
  }
  return std::move(reply.listing);
}

}  // namespace mxv::check
