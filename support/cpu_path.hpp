#pragma once

#include <string_view>

namespace mxv {

/// The vector instructions that a hot loop may use. Every path gives the same bits.
enum class CpuPath { portable, avx2, avx512 };

/// The widest path that this processor has.
CpuPath widest_cpu_path();

/// The path in use: the widest, unless MXVERIFY_CPU_PATH or `force_cpu_path` names another.
CpuPath cpu_path();

/// Throws InputError if this processor lacks `path`.
void force_cpu_path(CpuPath path);

std::string_view name_of(CpuPath path);

}  // namespace mxv

#if defined(__x86_64__)
#define MXV_TARGET_AVX2 __attribute__((target("avx2,fma,f16c,bmi,bmi2,lzcnt,popcnt")))
#define MXV_TARGET_AVX512                                                                       \
  __attribute__((                                                                               \
      target("avx2,fma,f16c,bmi,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512cd,avx512dq,avx512vl," \
             "avx512vnni")))
#else
#define MXV_TARGET_AVX2
#define MXV_TARGET_AVX512
#endif

namespace mxv {

/// One plain function, compiled once for each path: `PerCpuPath<body>::select()` is the copy to call.
template <auto Body>
struct PerCpuPath;

template <class Result, class... Args, Result (*Body)(Args...)>
struct PerCpuPath<Body> {
  __attribute__((flatten)) static Result portable(Args... args) { return Body(args...); }
  MXV_TARGET_AVX2 __attribute__((flatten)) static Result avx2(Args... args) { return Body(args...); }
  MXV_TARGET_AVX512 __attribute__((flatten)) static Result avx512(Args... args) { return Body(args...); }

  static auto select(CpuPath path = cpu_path()) -> Result (*)(Args...) {
    return path == CpuPath::avx512 ? avx512 : path == CpuPath::avx2 ? avx2 : portable;
  }
};

}  // namespace mxv
