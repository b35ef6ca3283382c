// What the machine itself gains from its cores. Two of them may share one core's units, or slow its clock.
#include <benchmark/benchmark.h>

#include <array>

#include "bench/ratio.hpp"
#include "support/threads.hpp"

namespace mxv::bench {
namespace {

/// Keeps the vector units busy, as the emulator does, and shares no memory.
void multiply_and_add(std::size_t rounds) {
  std::array<float, 1024> values{};
  for (std::size_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 8
    for (float& value : values) value = value * 0.5F + 1;
    benchmark::DoNotOptimize(values);
  }
}

void time_arithmetic(benchmark::State& state, unsigned threads) {
  constexpr std::size_t kRounds = 20'000'000;
  for ([[maybe_unused]] const auto step : state)
    run_on_threads(threads, [&](unsigned /*thread*/) { multiply_and_add(kRounds / threads); });
}

BENCHMARK_CAPTURE(time_arithmetic, one_thread, 1)->Name("arithmetic_1_thread")->UseRealTime()->Apply(timed<5>);
BENCHMARK_CAPTURE(time_arithmetic, all_threads, thread_count())->Name("arithmetic")->UseRealTime()->Apply(timed<5>);
const Ratio kCores("arithmetic_1_thread", "arithmetic");

}  // namespace
}  // namespace mxv::bench
