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

std::vector<Ratio>& ratios() {
  static std::vector<Ratio> registered;
  return registered;
}

class RatioReporter : public benchmark::ConsoleReporter {
 public:
  RatioReporter() : ConsoleReporter(OO_None) {}

  /// Shows one line for each benchmark: the median of its runs, or else its first.
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      const std::string name = run.run_name.function_name + (run.run_name.args.empty() ? "" : "/" + run.run_name.args);
      const bool timed = run.run_type == Run::RT_Iteration && run.real_accumulated_time > 0;
      if (timed) seconds_[name].push_back(run.real_accumulated_time / static_cast<double>(run.iterations));
      const bool shown = run.run_type == Run::RT_Aggregate ? run.aggregate_name == "median"
                                                           : run.repetitions == 1 || (!timed && &run == runs.data());
      if (shown) ConsoleReporter::ReportRuns({run});
    }
  }

  void Finalize() override {
    for (auto& [name, seconds] : seconds_) std::ranges::sort(seconds);
    GetOutputStream() << "\nRatios of times. Where the two differ much, the machine was busy.\nmedian    best\n";
    struct Product {
      double median = 1;
      double best = 1;
      int count = 0;
    };
    std::map<std::string, Product> products;
    for (const Ratio& ratio : ratios()) {
      if (!seconds_.contains(ratio.numerator) || !seconds_.contains(ratio.denominator)) continue;
      const std::vector<double>& above = seconds_[ratio.numerator];
      const std::vector<double>& below = seconds_[ratio.denominator];
      const double median = above[above.size() / 2] / below[below.size() / 2];
      const double best = above.front() / below.front();
      GetOutputStream() << fmt::format("{:6.2f}  {:6.2f}  {} / {}\n", median, best, ratio.numerator, ratio.denominator);
      if (ratio.mean.empty()) continue;
      Product& product = products[ratio.mean];
      product = {product.median * median, product.best * best, product.count + 1};
    }
    for (const auto& [name, product] : products) {
      GetOutputStream() << fmt::format("{:6.2f}  {:6.2f}  {}: the geometric mean of {}\n",
                                       std::pow(product.median, 1.0 / product.count),
                                       std::pow(product.best, 1.0 / product.count), name, product.count);
    }
  }

 private:
  std::map<std::string, std::vector<double>> seconds_;
};

}  // namespace

Ratio::Ratio(std::string numerator, std::string denominator, std::string mean)
    : numerator(std::move(numerator)), denominator(std::move(denominator)), mean(std::move(mean)) {
  ratios().push_back(*this);
}

}  // namespace mxv::bench

int main(int argc, char** argv) {
  std::string take_turns = "--benchmark_enable_random_interleaving";
  std::vector<char*> arguments(argv, argv + argc);
  arguments.insert(arguments.begin() + 1, take_turns.data());
  int count = argc + 1;
  benchmark::Initialize(&count, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(count, arguments.data())) return 2;
  benchmark::AddCustomContext("cpu_path", std::string(name_of(mxv::cpu_path())));
  mxv::bench::RatioReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
  benchmark::Shutdown();
}
