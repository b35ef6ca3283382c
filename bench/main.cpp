#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ostream>
#include <vector>

#include "bench/ratio.hpp"
#include "support/cpu_path.hpp"

namespace mxv::bench {
namespace {

std::vector<const Ratio*>& ratios() {
  static std::vector<const Ratio*> registered;
  return registered;
}

class RatioReporter : public benchmark::ConsoleReporter {
 public:
  RatioReporter() : ConsoleReporter(OO_None) {}

  void ReportRuns(const std::vector<Run>& runs) override {
    ConsoleReporter::ReportRuns(runs);
    for (const Run& run : runs) {
      if (run.run_type != Run::RT_Iteration || run.real_accumulated_time <= 0) continue;
      const std::string name = run.run_name.function_name + (run.run_name.args.empty() ? "" : "/" + run.run_name.args);
      const auto iterations = static_cast<double>(run.iterations);
      Times& best = best_[name];
      best.wall = std::min(best.wall, run.real_accumulated_time / iterations);
      best.cpu = std::min(best.cpu, run.cpu_accumulated_time / iterations);
    }
  }

  void Finalize() override {
    GetOutputStream() << "\nRatios of best times; on a busy machine, trust this process's CPU time\n  wall     CPU\n";
    for (const Ratio* ratio : ratios()) {
      if (!best_.contains(ratio->numerator) || !best_.contains(ratio->denominator)) continue;
      const Times above = best_[ratio->numerator];
      const Times below = best_[ratio->denominator];
      // Work that a child process does is not in this one's CPU time.
      const bool ran_here = above.cpu > above.wall / 100 && below.cpu > below.wall / 100;
      const std::string cpu = ran_here ? fmt::format("{:.2f}", above.cpu / below.cpu) : "";
      GetOutputStream() << fmt::format("{:6.2f}  {:>6}  {} / {}; target: {}\n", above.wall / below.wall, cpu,
                                       ratio->numerator, ratio->denominator, ratio->target);
    }
  }

 private:
  struct Times {
    double wall = HUGE_VAL;
    double cpu = HUGE_VAL;
  };

  std::map<std::string, Times> best_;
};

}  // namespace

Ratio::Ratio(std::string numerator, std::string denominator, std::string target)
    : numerator(std::move(numerator)), denominator(std::move(denominator)), target(std::move(target)) {
  ratios().push_back(this);
}

}  // namespace mxv::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("cpu_path", std::string(name_of(mxv::cpu_path())));
  mxv::bench::RatioReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
  benchmark::Shutdown();
}
