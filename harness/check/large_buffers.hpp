#pragma once

#include <optional>
#include <string>
#include <vector>

#include "check/session.hpp"

// Cases with one buffer past 4 GiB, where an offset held in 32 bits wraps.

namespace mxv::check {

struct LargeBufferTest {
  std::string buffer;
  /// Shapes to try until the kernel takes one.
  std::vector<Case> candidates;
};

std::vector<LargeBufferTest> large_buffer_tests(const Entry& entry, std::uint64_t seed);

struct LargeBufferResult {
  /// Absent if it showed nothing.
  std::optional<Case> test;
  Outcome outcome;
  /// What was run, sampled and judged, or why nothing was.
  std::string note;
};

LargeBufferResult run_large_buffer_test(Session& session, const LargeBufferTest& test);

}  // namespace mxv::check
