#include "support/cpu_path.hpp"

#include <fmt/core.h>

#include <atomic>
#include <cstdlib>

#include "support/error.hpp"

namespace mxv {
namespace {

CpuPath require_available(CpuPath path) {
  if (path > widest_cpu_path()) throw InputError(fmt::format("this processor has no {} path", name_of(path)));
  return path;
}

CpuPath path_from_environment() {
  const char* wanted = std::getenv("MXVERIFY_CPU_PATH");
  if (wanted == nullptr || *wanted == '\0') return widest_cpu_path();
  for (const CpuPath path : {CpuPath::portable, CpuPath::avx2, CpuPath::avx512}) {
    if (name_of(path) == wanted) return require_available(path);
  }
  throw InputError(fmt::format("MXVERIFY_CPU_PATH is '{}'; it must be portable, avx2 or avx512", wanted));
}

std::atomic<CpuPath>& chosen_path() {
  static std::atomic<CpuPath> path{path_from_environment()};
  return path;
}

}  // namespace

CpuPath widest_cpu_path() {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2")) {
    return CpuPath::portable;
  }
  const bool avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
  return avx512 ? CpuPath::avx512 : CpuPath::avx2;
#else
  return CpuPath::portable;
#endif
}

CpuPath cpu_path() { return chosen_path().load(std::memory_order_relaxed); }

void force_cpu_path(CpuPath path) { chosen_path() = require_available(path); }

std::string_view name_of(CpuPath path) {
  return path == CpuPath::avx512 ? "avx512" : path == CpuPath::avx2 ? "avx2" : "portable";
}

}  // namespace mxv
