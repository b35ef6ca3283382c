#pragma once

#include <benchmark/benchmark.h>

#include <string>

namespace mxv::bench {

/// Printed at the end of any run that timed both benchmarks, as the first's time over the second's.
/// Constructing one registers it.
struct Ratio {
  Ratio(std::string numerator, std::string denominator);

  std::string numerator;
  std::string denominator;
};

/// Many short runs, which take turns with the other benchmarks', so that both sides of a ratio meet the same noise.
template <int Runs, int CallsInARun = 1>
void timed(benchmark::internal::Benchmark* benchmark) {
  benchmark->Repetitions(Runs)->Iterations(CallsInARun)->Unit(benchmark::kMillisecond);
}

}  // namespace mxv::bench
