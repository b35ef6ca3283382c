#include "check/large_buffers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/terminal.hpp"

namespace mxv::check {
namespace {

using Status = Outcome::Status;

/// The rows that hold data: 256 at each end.
constexpr std::size_t kHeldRows = 512;
constexpr std::size_t kLongK = 8192;

/// Each shape has a whole number of tiles past 2^32 bytes, which an offset that wraps lays exactly over the first.
/// The last of each list, with twice the rows, is for kernels that want a power of two.
constexpr std::size_t kARows = (std::size_t{1} << 31) / kLongK;
constexpr std::size_t kBRows = (std::size_t{1} << 33) / kLongK;
constexpr std::size_t kCColumns = 1 << 16;
constexpr std::size_t kCRows = (std::size_t{1} << 31) / kCColumns;
constexpr Shape kLargeA[] = {
    {kARows + 256, 64, kLongK}, {kARows + 256, 256, kLongK}, {2 * kARows, 256, kLongK}, {2 * kARows, 2304, kLongK}};
constexpr Shape kLargeB[] = {{16, kBRows + 256, kLongK}, {256, kBRows + 256, kLongK}, {256, 2 * kBRows, kLongK}};
constexpr Shape kLargeC[] = {
    {kCRows + 256, kCColumns, 256}, {kCRows + 256, kCColumns, 1024}, {2 * kCRows, kCColumns, 1024}};

LargeBufferTest test_of(Entry entry, const char* buffer, std::span<const Shape> shapes, std::size_t m_factor,
                        std::uint64_t seed) {
  LargeBufferTest test{buffer};
  for (Shape full : shapes) {
    full = shape_for(entry, {full.m * m_factor, full.n, full.k});
    const auto held = [](std::size_t rows) { return rows > 8 * kHeldRows ? kHeldRows : rows; };
    test.candidates.push_back({entry, {held(full.m), held(full.n), full.k}, ValueClass::normal, seed, nullptr, full});
  }
  return test;
}

/// The same case with buffers too small for any offset to wrap, but still too large to run whole.
Case control_for(Case test) {
  const auto shorter = [](std::size_t held, std::size_t full) { return held == full ? full : full / 8 / 256 * 256; };
  const Shape full = *test.stretched_to;
  test.stretched_to = Shape{shorter(test.shape.m, full.m), shorter(test.shape.n, full.n), full.k};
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

std::vector<LargeBufferTest> large_buffer_tests(Entry entry, std::uint64_t seed) {
  if (entry == Entry::quant) return {test_of(entry, "x", kLargeA, 1, seed)};
  // A quantised A has a quarter of the bytes.
  return {test_of(entry, "A", kLargeA, entry == Entry::gemm_a4 ? 4 : 1, seed), test_of(entry, "B", kLargeB, 1, seed),
          test_of(entry, "C", kLargeC, 1, seed)};
}

LargeBufferResult run_large_buffer_test(Session& session, const LargeBufferTest& test) {
  const std::string subject = fmt::format("{} with {} past 4 GiB", symbol_of(test.candidates.at(0).entry), test.buffer);
  for (const Case& candidate : test.candidates) {
    const Outcome outcome = session.check(candidate);
    // Sampling may leave the target's own counters half way.
    session.restart();
    if (outcome.status == Status::declined) continue;
    const std::string heading = fmt::format("{}, at {}", subject, describe(*candidate.stretched_to));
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
