#include "check/limits.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <fstream>

#include "check/cannot_check.hpp"

namespace mxv::check {
namespace {

constexpr double kGibibyte = 1 << 30;

/// The least of the machine's memory, the container's, and this process's address space.
double available_memory() {
  double least = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const char* file : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (double cap = 0; std::ifstream(file) >> cap) least = std::min(least, cap);
  }
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit cap{}; getrlimit(resource, &cap) == 0) least = std::min(least, static_cast<double>(cap.rlim_cur));
  }
  return least;
}

std::uint64_t memory_limit(Shape shape, const RunOptions& options) {
  static const double most = 0.75 * available_memory();
  return options.memory_limit.value_or(std::min(8 * kGibibyte + 16 * buffer_bytes(shape), most));
}

}  // namespace

double buffer_bytes(Shape shape) {
  return 2 * work_of({shape.m, 1, shape.k}) + work_of({1, shape.n, shape.k}) + 2 * work_of({shape.m, shape.n, 1});
}

Limits loading_limits(const Target& target, const RunOptions& options) {
  // A submission imports torch, and may compile.
  const double least = target.is_submission ? 120 : 5;
  const double usual = target.is_submission ? 900 : 30;
  return {options.timeout_seconds ? least + *options.timeout_seconds : usual, memory_limit({}, options)};
}

Limits call_limits(Shape shape, const Target& target, const RunOptions& options) {
  constexpr double kSlowestMultiplyAddsPerSecond = 5e6;
  const double seconds = (target.is_submission ? 300 : 15) + work_of(shape) / kSlowestMultiplyAddsPerSecond;
  return {options.timeout_seconds.value_or(seconds), memory_limit(shape, options)};
}

Settings emulator_settings(Shape shape, const RunOptions& options) {
  // Enough for one thread to do all of a small case, or one wave all of a large one.
  const double steps = std::min(2e7 + 100 * work_of(shape), 2e8 + 2 * work_of(shape));
  return {.sanitize = options.sanitize,
          .threads = options.threads,
          .step_limit = options.step_limit.value_or(steps),
          .memory_limit = memory_limit(shape, options),
          .patches = options.patches};
}

void require_memory_for(Shape shape) {
  // The model's copy, the one in transit and the device's, and the bounds and states of each output.
  const double needed = 3 * buffer_bytes(shape) + 12 * work_of({shape.m, shape.n, 1});
  static const double available = available_memory();
  if (needed <= available) return;
  throw CannotCheck(fmt::format("{} needs about {:.1f} GiB of memory, and there is {:.1f}", describe(shape),
                                needed / kGibibyte, available / kGibibyte));
}

}  // namespace mxv::check
