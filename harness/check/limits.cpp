#include "check/limits.hpp"

#include "support/memory.hpp"

namespace mxv::check {
namespace {

std::uint64_t memory_limit(double buffer_bytes, const RunOptions& options) {
  constexpr double kGibibyte = 1 << 30;
  static const double most = 0.75 * available_memory();
  return options.memory_limit.value_or(std::min(8 * kGibibyte + 16 * buffer_bytes, most));
}

}  // namespace

worker::Limits loading_limits(const Target& target, const RunOptions& options) {
  // Python imports torch, and may compile.
  const double least = target.is_python ? 120 : 5;
  const double usual = target.is_python ? 900 : 30;
  return {options.timeout_seconds ? least + *options.timeout_seconds : usual, memory_limit(0, options)};
}

worker::Limits call_limits(const Case& test, const Target& target, const RunOptions& options) {
  constexpr double kSlowestMultiplyAddsPerSecond = 5e6;
  const double seconds = (target.is_python ? 300 : 15) + test.work() / kSlowestMultiplyAddsPerSecond;
  return {options.timeout_seconds.value_or(seconds), memory_limit(test.bytes(), options)};
}

Settings emulator_settings(const Case& test, const RunOptions& options) {
  // Enough for one thread to do all of a small case, or one wave all of a large one.
  const double steps = std::min(2e7 + 100 * test.work(), 2e8 + 2 * test.work());
  return {.sanitize = options.sanitize,
          .threads = options.threads,
          .step_limit = options.step_limit.value_or(steps),
          .memory_limit = memory_limit(test.bytes(), options),
          .patches = options.patches};
}

}  // namespace mxv::check
