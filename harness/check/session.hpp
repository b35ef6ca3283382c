#pragma once

#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "check/case.hpp"
#include "check/judge.hpp"
#include "check/target.hpp"

namespace mxv::check {

struct Repeat;

using ExpectationPtr = std::shared_ptr<const Expectation>;

/// The call that gave a wrong output.
struct Evidence {
  ExpectationPtr expected;
  std::vector<Output> outputs;
  diagnose::ErrorMap errors;
};

inline constexpr const char* kUsesUnsupported = "it uses something unsupported";
inline constexpr const char* kNothingLaunched = "nothing launched: it returned without running a kernel";

/// The result of one property on one case.
struct Outcome {
  enum class Status { passed, failed, declined, unchecked };

  Status status = Status::passed;
  /// Why it is unchecked.
  std::string reason;
  Activity activity;
  /// Whether there was an output, and it was right, whatever else was found.
  bool output_is_right = false;
  /// False if the entry point returned without running a kernel.
  bool launched = true;
  /// Whether there was an output within rtol = atol = 0.01 of the model's. Absent if it is not of real numbers.
  std::optional<bool> is_close = false;
  bool has_nonfinite = false;
  bool timed_out = false;
  /// New inputs at old addresses went wrong.
  bool needs_new_addresses = false;
  Names readings;
  std::size_t judged = 0;
  std::size_t judged_exactly = 0;
  /// Null unless an output was wrong.
  std::shared_ptr<const Evidence> evidence;
  /// That of all its worker's calls so far, if this one left nothing behind.
  Reached reached;
};

/// What a call on blank inputs showed.
struct Probe {
  bool accepted = false;
  /// False if the answer was known without asking the target.
  bool asked = true;
  /// False if it hung or crashed, which counts as accepting.
  bool returned = true;
  bool timed_out = false;
  /// The kernels that it launched.
  std::string route;
  /// About how many wave instructions a whole call takes; 0 on a real GPU.
  double instructions = 0;
};

/// Runs cases on one target. The worker process starts on demand, serves many cases, and is replaced when it dies.
/// Calls throw CannotCheck if there is no device, or nothing to call.
class Session {
 public:
  explicit Session(Target target, RunOptions options = {});
  ~Session();

  const Target& target() const { return target_; }
  const RunOptions& options() const { return options_; }

  /// What happened while the target loaded.
  const protocol::Loaded& loaded() { return worker().loaded(); }
  /// Throws InputError if a function's parameters make no sense.
  const std::vector<Entry>& entries();
  /// Throws CannotCheck if there is none.
  Entry entry(std::string_view symbol);
  const std::string& device_name() { return worker().device_name(); }

  Outcome check(const Case& test, Property property = Property::agreement);
  /// Checks agreement. `expected` may be null.
  Outcome first_call(const Case& test, ExpectationPtr expected);

  /// Whether the last call was right and left its inputs as they were, so that calling again can show something.
  bool can_repeat() const { return resident_ != nullptr; }

  /// True until a call ends the worker or leaves something behind that a later call could meet.
  bool has_left_nothing() const { return has_left_nothing_; }

  /// Takes the outcome of a first call by another `Session` as its own. False if the call must be made here.
  bool adopt(const Case& test, const Outcome& outcome);

  /// Any thread may call this.
  ExpectationPtr expect(const Entry& entry, InputsPtr inputs) const;

  /// Calls the entry point, and judges nothing.
  CallResult run(const Entry& entry, Inputs inputs);
  CallResult run(const Call& call);

  /// Runs one workgroup of each launch, which may leave the target in any state: give probes their own session.
  Probe probe(const Entry& entry, const Sizes& shape);

  /// The next call meets a new process.
  void restart();

  /// The cases that the present process has seen, oldest first.
  const std::vector<Case>& history() const { return history_; }

  /// The kernels that the present process has launched in the emulator, as `mxv_emu_listing` gives them.
  std::vector<KernelListing> listing(bool in_full);

 private:
  WorkerProcess& worker();
  WorkerProcess& callable_worker();
  /// The answer is worked out while the kernel runs, unless there is only one thread.
  std::future<ExpectationPtr> expect_meanwhile(const Entry& entry, InputsPtr inputs) const;
  bool samples(const Call& call) const { return call.stretched_to && target_.device == DeviceKind::emulator; }

  CallResult perform(const Call& call);
  Outcome judge(const Call& call, CallResult result, const ExpectationPtr& expected);
  Outcome repeat_call(const Case& test, const Repeat& repeat, const ExpectationPtr& first);
  /// With the sanitizers off, repeats a call with them on, to learn which bytes rest on unspecified behaviour.
  bool borrow_states(Call call, CallResult& result);

  Target target_;
  RunOptions options_;
  std::vector<Entry> entries_;
  std::unique_ptr<WorkerProcess> worker_;
  std::vector<Case> history_;
  /// Set while the worker's buffers hold the inputs of the last case in the history, and its output was right.
  ExpectationPtr resident_;
  bool has_left_nothing_ = true;
  /// Of the history's calls.
  Reached reached_;
  /// The same target with the sanitizers on, if they are off here.
  std::unique_ptr<Session> watched_twin_;
};

}  // namespace mxv::check
