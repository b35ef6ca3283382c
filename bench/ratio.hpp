#pragma once

#include <benchmark/benchmark.h>

#include <string>

namespace mxv::bench {

/// Printed at the end of any run that timed both benchmarks, as the first's time over the second's.
/// Constructing one registers it. Ratios that name the same `mean` get their geometric mean printed too.
struct Ratio {
  Ratio(std::string numerator, std::string denominator, std::string mean = "");

  std::string numerator;
  std::string denominator;
  std::string mean;
};

/// Many short runs, which take turns with the other benchmarks', so that both sides of a ratio meet the same noise.
template <int Runs, int CallsInARun = 1>
void timed(benchmark::internal::Benchmark* benchmark) {
  benchmark->Repetitions(Runs)->Iterations(CallsInARun)->Unit(benchmark::kMillisecond);
}

}  // namespace mxv::bench
