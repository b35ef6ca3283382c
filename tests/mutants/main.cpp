// Builds the source mutants, runs the checker on each, and prints the table of docs/mutation.md.
// Exits with 1 unless every fault dies on every seed, and every harmless change passes with no finding.
#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <set>

#include "leaderboard/task.hpp"
#include "mutants/catalog.hpp"
#include "mutate/trial.hpp"
#include "testing/testing.hpp"

namespace {

using mxv::Verdict;
using mxv::testing::SourceMutant;

struct Options {
  std::vector<std::string> names;
  std::optional<std::size_t> sample;
  std::uint64_t first_seed = 1;
  std::uint64_t seeds = 5;
  bool leaderboard = false;
  unsigned threads = 0;
};

struct Row {
  SourceMutant mutant;
  std::uint64_t seeds_as_expected = 0;
  std::set<std::string> details;
  bool leaderboard_catches = false;
};

std::vector<Row> choose(const Options& options) {
  std::vector<SourceMutant> mutants = mxv::testing::read_source_mutants();
  for (const std::string& name : options.names) {
    if (std::ranges::count(mutants, name, &SourceMutant::name) == 0)
      throw std::runtime_error("there is no mutant " + name);
  }
  std::erase_if(mutants, [&](const SourceMutant& mutant) {
    if (options.sample && mutant.needs_deep_suite) return true;
    return !options.names.empty() && std::ranges::count(options.names, mutant.name) == 0;
  });
  std::vector<Row> rows;
  for (const std::size_t index :
       mxv::mutate::sample_of(mutants.size(), options.sample.value_or(mutants.size()), options.first_seed)) {
    rows.push_back({mutants[index]});
  }
  return rows;
}

mxv::check::Target prepare(const SourceMutant& mutant, const std::string& file) {
  mxv::check::TargetOptions options{.device = mxv::worker::DeviceKind::emulator, .policy = mxv::leaderboard::policy()};
  if (mutant.formats.empty()) return prepare_target(file, options);
  options.contract = {.a_format = mutant.formats[0], .b_format = mutant.formats[1], .output_type = mutant.formats[2]};
  options.arguments = {"c", "a", "b_q", "b_scale", "m", "n", "k", "stream"};
  if (options.contract.a().scaled)
    options.arguments.insert(options.arguments.erase(options.arguments.begin() + 1), {"a_q", "a_scale"});
  return prepare_target(file + "::gemm", options);
}

void run(Row& row, const mxv::testing::TempDir& folder, const Options& options) {
  const SourceMutant& mutant = row.mutant;
  const auto file = folder.write(mutant.name + ".hip", mutated_source(mutant));
  const auto target = prepare(mutant, file);
  mxv::check::CheckOptions suite = {.suite =
                                        mutant.needs_deep_suite ? mxv::check::Suite::deep : mxv::check::Suite::quick};
  for (suite.seed = options.first_seed; suite.seed < options.first_seed + options.seeds; ++suite.seed) {
    auto [verdict, detail] = mxv::mutate::run_trial(target, suite);
    if (verdict == Verdict::fail && !mutant.cause.empty() && suite.seed == options.first_seed) {
      const auto report = check_target(target, suite);
      const auto is_named = [&](const auto& failure) { return failure.cause() == mutant.cause; };
      if (std::ranges::none_of(report.failures, is_named))
        std::tie(verdict, detail) = std::pair(Verdict::unchecked, "no " + mutant.cause);
    }
    row.seeds_as_expected += mutant.must_die() ? verdict == Verdict::fail : verdict == Verdict::pass && detail.empty();
    if (!detail.empty()) row.details.insert(detail);
  }
  row.leaderboard_catches = options.leaderboard && mutant.formats.empty() && !target.program.command.empty() &&
                            mxv::mutate::leaderboard_catches(target, {});
  std::string details;
  for (const std::string& detail : row.details) details += " " + detail;
  fmt::print("{:<5} {:<28} {} on {} of {} seeds{}{}{}\n", row.seeds_as_expected == options.seeds ? "ok" : "WRONG",
             mutant.name, mutant.must_die() ? "killed" : "passed", row.seeds_as_expected, options.seeds,
             details.empty() ? "" : ":", details, row.leaderboard_catches ? "; the leaderboard rejects it" : "");
  std::fflush(stdout);
}

void print_line(const std::vector<Row>& rows, const Options& options, const std::string& title,
                const std::function<bool(const SourceMutant&)>& belongs) {
  int all = 0;
  int as_expected = 0;
  int caught = 0;
  for (const Row& row : rows) {
    if (!belongs(row.mutant)) continue;
    ++all;
    as_expected += row.seeds_as_expected == options.seeds;
    caught += row.leaderboard_catches;
  }
  if (all > 0)
    fmt::print("| {} | {} | {} | {} |\n", title, all, as_expected, options.leaderboard ? std::to_string(caught) : "");
}

void print_table(const std::vector<Row>& rows, const Options& options) {
  fmt::print(
      "\n| class | mutants | as expected on every seed | the leaderboard rejects |\n| --- | ---: | ---: | ---: |\n");
  std::set<std::string> printed;
  for (const Row& row : rows) {
    const std::string& title = row.mutant.fault_class;
    if (!printed.insert(title).second) continue;
    print_line(rows, options, title,
               [&](const SourceMutant& other) { return other.must_die() && other.fault_class == title; });
  }
  print_line(rows, options, "**All faults**", &SourceMutant::must_die);
  print_line(rows, options, "Faults that cannot change a result",
             [](const SourceMutant& mutant) { return !mutant.must_die() && !mutant.is_control(); });
  print_line(rows, options, "Controls", &SourceMutant::is_control);
}

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  CLI::App parser("Plants faults in the source of the gfx950 variants, and requires the checker to find them");
  parser.add_option("names", options.names, "The mutants to run (default: all)");
  parser.add_option("--sample", options.sample, "Runs only so many, and none that needs the deep suite")
      ->check(CLI::PositiveNumber);
  parser.add_option("--seed", options.first_seed, "The first seed of the suite, which also picks the sample");
  parser.add_option("--seeds", options.seeds, "How many seeds each mutant meets")->check(CLI::PositiveNumber);
  parser.add_flag("--leaderboard", options.leaderboard, "Runs the leaderboard's own check too");
  parser.add_option("--threads", options.threads, "Mutants at a time (default: one for each core)");
  CLI11_PARSE(parser, argc, argv);

  // A hundred builds that never recur should not crowd the user's cache.
  const mxv::testing::TempDir folder;
  setenv("MXVERIFY_CACHE_DIR", (folder / "cache").c_str(), 1);
  std::vector<Row> rows = choose(options);
  mxv::mutate::for_each_in_parallel(rows.size(), options.threads,
                                    [&](std::size_t index) { run(rows[index], folder, options); });
  print_table(rows, options);
  const auto as_expected = [&](const Row& row) { return row.seeds_as_expected == options.seeds; };
  return !rows.empty() && std::ranges::all_of(rows, as_expected) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
