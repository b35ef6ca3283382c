// How the time and the memory of a whole check grow with the shape.
#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <future>

#include "bench/ratio.hpp"
#include "testing/testing.hpp"

namespace mxv::bench {
namespace {

/// The proportional set size, which counts memory that two processes share once.
double mebibytes_of(int process) {
  std::ifstream totals(fmt::format("/proc/{}/smaps_rollup", process));
  double kibibytes = 0;
  for (std::string word; totals >> word;) {
    if (word == "Pss:") totals >> kibibytes;
  }
  return kibibytes / 1024;
}

double mebibytes_below(int process) {
  double total = 0;
  // Any process or thread may end while we look.
  std::error_code ended;
  std::filesystem::directory_iterator task(fmt::format("/proc/{}/task", process), ended);
  for (; !ended && task != end(task); task.increment(ended)) {
    std::ifstream children(task->path() / "children");
    for (int child = 0; children >> child;) total += mebibytes_of(child) + mebibytes_below(child);
  }
  return total;
}

void check_blocked(benchmark::State& state, const char* shape) {
  double peak = 0;
  for ([[maybe_unused]] const auto step : state) {
    auto result = std::async(std::launch::async, [&] {
      return testing::run_mxverify(
          {"check", "blocked", "--shape", shape, "--values", "normal", "--threads", std::to_string(state.range(0))});
    });
    while (result.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready)
      peak = std::max(peak, mebibytes_below(getpid()));
    if (result.get().status != 0) return state.SkipWithError("the check did not pass");
  }
  state.counters["peak MiB"] = peak;
}

void check_largest_ranked(benchmark::State& state) { check_blocked(state, "256x3072x1536"); }
void check_ten_times_that(benchmark::State& state) { check_blocked(state, "2560x3072x1536"); }
void check_4096_cubed(benchmark::State& state) { check_blocked(state, "4096x4096x4096"); }

BENCHMARK(check_largest_ranked)->Arg(2)->UseRealTime()->Apply(timed<5>);
// The second shows what 64 more threads add to the memory.
BENCHMARK(check_ten_times_that)->Arg(2)->Arg(66)->UseRealTime()->Apply(timed<3>);
BENCHMARK(check_4096_cubed)->Arg(2)->UseRealTime()->Apply(timed<1>);

const Ratio kGrowth("check_ten_times_that/2", "check_largest_ranked/2");

}  // namespace
}  // namespace mxv::bench
