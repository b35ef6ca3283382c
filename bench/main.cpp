#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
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
      const double seconds = run.real_accumulated_time / static_cast<double>(run.iterations);
      double& best = best_seconds_.try_emplace(name, seconds).first->second;
      best = std::min(best, seconds);
    }
  }

  void Finalize() override {
    GetOutputStream() << "\nRatios of best wall times\n";
    for (const Ratio* ratio : ratios()) {
      if (!best_seconds_.contains(ratio->numerator) || !best_seconds_.contains(ratio->denominator)) continue;
      const double above = best_seconds_[ratio->numerator];
      const double below = best_seconds_[ratio->denominator];
      GetOutputStream() << fmt::format("{:6.2f}  {} ({:.1f} ms) / {} ({:.1f} ms); target: {}\n", above / below,
                                       ratio->numerator, above * 1e3, ratio->denominator, below * 1e3, ratio->target);
    }
  }

 private:
  std::map<std::string, double> best_seconds_;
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
