// The emulator and the whole checker on a real leaderboard entry, 741515.hip, from the folder MXV_SHARED_DIR.
// MXVERIFY_BENCH_BEFORE names the libmxv_hip.so of another build, to time that beside this one.
#include <benchmark/benchmark.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "bench/ratio.hpp"
#include "check/target.hpp"
#include "hip/extension.h"
#include "leaderboard/shapes.hpp"
#include "support/install_paths.hpp"
#include "testing/testing.hpp"
#include "worker/devices/library.hpp"

namespace mxv::bench {
namespace {

using worker::require_function;

constexpr fixtures::Shape kLargest{256, 3072, 1536};

std::string entry() { return testing::shared_dir() / "submissions" / "741515.hip"; }

bool has_entry(benchmark::State& state) {
  const bool present = std::filesystem::exists(entry());
  if (!present) state.SkipWithError("needs 741515.hip: set MXV_SHARED_DIR");
  return present;
}

/// The entry on one runtime library, in a namespace of its own so that two runtimes can be loaded.
class LoadedEntry {
 public:
  explicit LoadedEntry(const std::string& runtime) : runtime_(dlmopen(LM_ID_NEWLM, runtime.c_str(), RTLD_NOW)) {
    Lmid_t space = 0;
    if (runtime_ == nullptr || dlinfo(runtime_, RTLD_DI_LMID, &space) != 0) throw std::runtime_error(dlerror());
    void* library = dlmopen(space, check::prepare_target(entry()).command.back().c_str(), RTLD_NOW);
    if (library == nullptr) throw std::runtime_error(dlerror());
    gemm_ = require_function<Gemm>(library, "mxv_gemm");
    const fixtures::Problem problem = fixtures::generate({kLargest});
    a_ = upload(std::as_bytes(problem.a.flat()));
    b_ = upload(std::as_bytes(problem.b_shuffle.flat()));
    scales_ = upload(std::as_bytes(problem.b_scale_sh.flat()));
    c_ = upload(std::vector<std::byte>(2 * kLargest.m * kLargest.n));
  }

  void time(benchmark::State& state, bool sanitize, int64_t threads) const {
    MXV_FUNCTION_OF(runtime_,
                    mxv_emu_configure)(fmt::format(R"({{"sanitize": {}, "threads": {}}})", sanitize, threads).c_str());
    double instructions = 0;
    for ([[maybe_unused]] const auto step : state) {
      gemm_(a_, nullptr, b_, scales_, c_, kLargest.m, kLargest.n, kLargest.k);
      const auto report = nlohmann::json::parse(MXV_FUNCTION_OF(runtime_, mxv_emu_take_report)());
      instructions += report.at("launches").at(0).at("instructions").get<double>();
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
  Gemm* gemm_;
  void* a_;
  void* b_;
  void* scales_;
  void* c_;
};

const LoadedEntry& on_this_runtime() {
  static const LoadedEntry loaded(private_lib_dir() / "libmxv_hip.so");
  return loaded;
}

void emulate(benchmark::State& state) {
  if (has_entry(state)) on_this_runtime().time(state, false, state.range(0));
}

void emulate_sanitized(benchmark::State& state) {
  if (has_entry(state)) on_this_runtime().time(state, true, state.range(0));
}

void emulate_before(benchmark::State& state) {
  const char* runtime = std::getenv("MXVERIFY_BENCH_BEFORE");
  if (runtime == nullptr) return state.SkipWithError("set MXVERIFY_BENCH_BEFORE to another build's libmxv_hip.so");
  if (!has_entry(state)) return;
  static const LoadedEntry loaded(runtime);
  loaded.time(state, false, 1);
}

void check_leaderboard(benchmark::State& state) {
  if (!has_entry(state)) return;
  check::prepare_target(entry());
  for ([[maybe_unused]] const auto step : state) {
    const auto result = testing::run_mxverify(
        {"check", entry(), "--suite", "leaderboard", "--threads", std::to_string(state.range(0))});
    if (result.status != 0) return state.SkipWithError("the check did not pass");
  }
}

// The time to start Python and import torch is left out.
void torch_expected(benchmark::State& state) {
  const std::string python = testing::run_program({testing::source_dir() / "scripts" / "python-env.sh"}).out;
  std::vector<std::string> command{python.substr(0, python.find('\n')),
                                   testing::source_dir() / "bench" / "torch_expected.py"};
  for (const fixtures::Shape shape : leaderboard::kGemmShapes) command.push_back(to_string(shape));
  for ([[maybe_unused]] const auto step : state) state.SetIterationTime(std::stod(testing::run_program(command).out));
}

BENCHMARK(emulate)->Arg(1)->Arg(2)->UseRealTime()->Apply(timed<21, 3>);
BENCHMARK(emulate_sanitized)->Arg(1)->Arg(2)->UseRealTime()->Apply(timed<21, 3>);
BENCHMARK(emulate_before)->UseRealTime()->Apply(timed<21, 3>);
BENCHMARK(check_leaderboard)->Arg(1)->Arg(2)->UseRealTime()->Apply(timed<7>);
BENCHMARK(torch_expected)->UseManualTime()->Apply(timed<7>);

const Ratio whole_check("check_leaderboard/2", "torch_expected", "at most 1");
const Ratio tuning("emulate_before", "emulate/1", "above 1, at 70 M wave instructions a second");
const Ratio sanitizers("emulate_sanitized/1", "emulate/1", "at most 3");
const Ratio whole_threads("check_leaderboard/1", "check_leaderboard/2", "at least 1.8");
const Ratio threads("emulate_sanitized/1", "emulate_sanitized/2", "at least 1.8");

}  // namespace
}  // namespace mxv::bench
