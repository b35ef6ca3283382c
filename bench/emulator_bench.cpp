// The emulator alone, on one thread, running the machine code of our variants.
#include <benchmark/benchmark.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "bench/builds.hpp"
#include "bench/ratio.hpp"
#include "fixtures/problem.hpp"
#include "hip/extension.h"
#include "worker/devices/library.hpp"

namespace mxv::bench {
namespace {

using worker::require_function;

constexpr fixtures::Shape kLargest{256, 3072, 1536};

/// One runtime library, in a namespace of its own so that two can be loaded, with a problem in its memory.
class Runtime {
 public:
  explicit Runtime(const Build& build)
      : runtime_(dlmopen(LM_ID_NEWLM, (build.folder / "lib/mxverify/libmxv_hip.so").c_str(), RTLD_NOW)) {
    if (runtime_ == nullptr || dlinfo(runtime_, RTLD_DI_LMID, &space_) != 0) throw std::runtime_error(dlerror());
    const fixtures::Problem problem = fixtures::generate({kLargest});
    a_ = upload(std::as_bytes(problem.a.flat()));
    b_ = upload(std::as_bytes(problem.b_shuffle.flat()));
    scales_ = upload(std::as_bytes(problem.b_scale_sh.flat()));
    c_ = upload(std::vector<std::byte>(2 * kLargest.m * kLargest.n));
  }

  void time(benchmark::State& state, const std::string& variant, bool sanitize) const {
    void* library = dlmopen(space_, (private_lib_dir() / "variants/gfx950" / (variant + ".so")).c_str(), RTLD_NOW);
    if (library == nullptr) throw std::runtime_error(dlerror());
    Gemm* gemm = require_function<Gemm>(library, "mxv_gemm");
    MXV_FUNCTION_OF(runtime_, mxv_emu_configure)(fmt::format(R"({{"sanitize": {}, "threads": 1}})", sanitize).c_str());
    double instructions = 0;
    for ([[maybe_unused]] const auto step : state) {
      gemm(a_, nullptr, b_, scales_, c_, kLargest.m, kLargest.n, kLargest.k);
      require_function<int()>(runtime_, "hipDeviceSynchronize")();
      const auto report = nlohmann::json::parse(MXV_FUNCTION_OF(runtime_, mxv_emu_take_report)());
      for (const auto& launch : report.at("launches")) instructions += launch.at("instructions").get<double>();
    }
    state.counters["wave instructions"] = {instructions, benchmark::Counter::kIsRate};
  }

 private:
  using Gemm = int(const void*, const void*, const void*, const void*, void*, int, int, int);

  void* upload(std::span<const std::byte> bytes) const {
    constexpr int kHostToDevice = 1;
    void* buffer = nullptr;
    require_function<int(void**, std::size_t)>(runtime_, "hipMalloc")(&buffer, bytes.size());
    require_function<int(void*, const void*, std::size_t, int)>(runtime_, "hipMemcpy")(buffer, bytes.data(),
                                                                                       bytes.size(), kHostToDevice);
    return buffer;
  }

  void* runtime_;
  Lmid_t space_ = 0;
  void* a_;
  void* b_;
  void* scales_;
  void* c_;
};

void add(const std::string& name, const Build& build, const std::string& variant, bool sanitize) {
  const auto run = [=](benchmark::State& state) {
    static std::map<std::string, Runtime> runtimes;
    runtimes.try_emplace(build.suffix, build).first->second.time(state, variant, sanitize);
  };
  benchmark::RegisterBenchmark(name.c_str(), run)->UseRealTime()->Apply(timed<9>);
}

[[maybe_unused]] const bool kRegistered = [] {
  for (const std::string variant : {"fused", "splitk", "splitk-lds", "blocked", "external-quant"}) {
    const std::string sanitized = "emulate_" + variant;
    for (const Build& build : builds()) add(sanitized + build.suffix, build, variant, true);
    add(sanitized + "_unwatched", builds().front(), variant, false);
    const Ratio ratios[] = {{sanitized, sanitized + "_unwatched"}, {sanitized + kOtherSuffix, sanitized}};
  }
  return true;
}();

}  // namespace
}  // namespace mxv::bench
