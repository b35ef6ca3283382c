#include "check/large_buffers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/terminal.hpp"

namespace mxv::check {
namespace {

using Status = Outcome::Status;

/// The rows that hold data: 256 at each end.
constexpr std::size_t kHeldRows = 512;
/// An axis is held whole up to this length.
constexpr std::size_t kLongestHeld = 16384;

/// The same case with buffers too small for any offset to wrap, but still too large to run whole.
Case control_for(Case test) {
  for (const auto& [name, full] : Sizes(*test.stretched_to)) {
    if (full != test.shape[name]) test.stretched_to = test.stretched_to->with(name, full / 8 / 256 * 256);
  }
  return test;
}

std::string describe_sample(const Outcome& outcome) {
  if (outcome.judged == 0) return "no output was judged";
  std::uint64_t all = 0;
  std::uint64_t run = 0;
  for (const LaunchRecord& launch : outcome.activity.launches) {
    all += launch.workgroups;
    run += launch.workgroups_run;
  }
  return fmt::format("{} ran, and {} outputs in the corners were judged",
                     run < all ? fmt::format("a sample of {} of its {} workgroups", with_commas(run), with_commas(all))
                               : "every workgroup",
                     with_commas(outcome.judged));
}

}  // namespace

std::vector<LargeBufferTest> large_buffer_tests(const Entry& entry, std::uint64_t seed) {
  const operations::Operation& operation = entry.operation();
  std::vector<LargeBufferTest> tests;
  for (const auto& [buffer, shapes] : operation.large_buffers) {
    LargeBufferTest& test = tests.emplace_back(LargeBufferTest{buffer});
    for (const Sizes& shape : shapes) {
      const Sizes full = sizes_for(operation, shape);
      Sizes held;
      for (const auto& [name, size] : full) held = held.with(name, size > kLongestHeld ? kHeldRows : size);
      test.candidates.push_back({entry, held, operation.values.front(), seed, nullptr, full});
    }
  }
  return tests;
}

LargeBufferResult run_large_buffer_test(Session& session, const LargeBufferTest& test) {
  const std::string subject = fmt::format("{} with {} past 4 GiB", test.candidates.at(0).entry->symbol, test.buffer);
  for (const Case& candidate : test.candidates) {
    const Outcome outcome = session.check(candidate);
    // Sampling may leave the target's own counters half way.
    session.restart();
    if (outcome.status == Status::declined) continue;
    const std::string heading = fmt::format("{}, at {}", subject, to_string(*candidate.stretched_to));
    if (const Finding* gap = outcome.activity.find(FindingKind::unsupported)) {
      return {.note = fmt::format("{}, was not checked: {}", heading, gap->message)};
    }
    if (outcome.status == Status::failed) {
      const Outcome control = session.check(control_for(candidate));
      session.restart();
      if (control.status != Status::passed || control.judged == 0) {
        return {.note = heading +
                        ", was not checked: a sample of its workgroups goes wrong on small buffers too, as "
                        "when workgroups add to each other's sums"};
      }
    }
    return {candidate, outcome, heading + ": " + describe_sample(outcome)};
  }
  return {.note = subject + " was not checked: it declined every such shape"};
}

}  // namespace mxv::check
