#include "check/check.hpp"

#include "cli/check_flags.hpp"
#include "cli/contract_flags.hpp"
#include "cli/parsing/arguments.hpp"
#include "cli/parsing/shape_table.hpp"
#include "operations/stored/store.hpp"
#include "report/known_failures.hpp"
#include "support/interrupt.hpp"

namespace mxv::cli {
namespace {

struct CheckArguments {
  std::vector<std::string> targets;
  std::string suite = "quick";
  std::vector<std::string> shapes;
  std::vector<std::string> shape_tables;
  std::vector<std::string> values;
  std::string seed = "1";
  std::string shard = "1/1";
  std::optional<std::string> budget;
  std::string fixtures;
  std::string known_failures;
  std::string out = "mxverify-failures";
  ContractFlags contract;
  bool shrink = false;
  RunFlags run;
  Reporter reporter;
};

check::CheckOptions options_from(const CheckArguments& arguments, std::vector<std::string>& notes) {
  check::CheckOptions options{.suite = parse_suite(arguments.suite),
                              .fixtures = arguments.fixtures,
                              .values = arguments.values,
                              .seed = parse_count(arguments.seed),
                              .shard = parse_shard(arguments.shard),
                              .shrink_named_shapes = arguments.shrink,
                              .out = arguments.out,
                              .progress = Reporter::show_progress};
  for (const std::string& shape : arguments.shapes) options.shapes.push_back(operations::parse_sizes(shape));
  for (const std::string& file : arguments.shape_tables) {
    const ShapeTable table = read_shape_table(file);
    options.table_shapes.insert(options.table_shapes.end(), table.shapes.begin(), table.shapes.end());
    for (const std::string& reason : table.left_out)
      notes.emplace_back("left out of ").append(file).append(", ").append(reason);
  }
  if (arguments.budget) options.budget_seconds = parse_seconds(*arguments.budget);
  return options;
}

Exit run_check(CheckArguments& arguments) {
  std::vector<std::string> notes;
  check::CheckOptions options = options_from(arguments, notes);
  check::TargetOptions target_options;
  arguments.contract.apply(target_options);
  arguments.run.apply(target_options, options.run);
  check::require_valid(options);
  std::vector<report::KnownFailure> known;
  if (!arguments.known_failures.empty()) known = report::read_known_failures(arguments.known_failures);

  std::vector<std::string> targets = arguments.targets;
  if (targets.empty()) targets = check::default_targets(target_options);
  for (const std::string& target : targets) check::require_usable_target(target, target_options);
  std::vector<std::string> inputs;
  if (!arguments.fixtures.empty()) inputs = operations::files_of(arguments.fixtures);
  for (const std::string& target : arguments.targets) inputs.push_back(check::file_of(target));
  inputs.insert(inputs.end(), arguments.shape_tables.begin(), arguments.shape_tables.end());
  inputs.push_back(arguments.known_failures);
  arguments.reporter.open(inputs);

  if (options.budget_seconds) *options.budget_seconds /= static_cast<double>(targets.size());
  for (const std::string& target : targets) {
    check::TargetReport report = check::check_target(target, target_options, options);
    report.notes.insert(report.notes.end(), notes.begin(), notes.end());
    excuse(known, report);
    arguments.reporter.add(std::move(report));
  }
  return arguments.reporter.finish();
}

Action define_check(CLI::App& parser) {
  const auto arguments = std::make_shared<CheckArguments>();
  const auto option = [&](const char* name, auto& value, const char* type, const char* help) {
    return parser.add_option(name, value, help)->type_name(type)->allow_extra_args(false);
  };
  parser
      .add_option("TARGET", arguments->targets,
                  "Built-in variants (default: all), FILE::FUNCTION, or .hip, .cu, .so, .co, .hsaco or .py files")
      ->type_name("");
  option("--suite", arguments->suite, "NAME", "quick (default), leaderboard or deep");
  auto* shape = option("--shape", arguments->shapes, "MxNxK",
                       "A shape to run in place of the suite's, also as m=4,n=64,k=256; repeatable");
  auto* table =
      option("--shapes-from", arguments->shape_tables, "FILE", "The same, from the columns M, N and K of a CSV file");
  option("--values", arguments->values, "NAME",
         "normal, ties, threshold, zeros, tiny, outliers, wide, one-hot (the default eight), huge, nonfinite or all; "
         "beyond FP4 also exact and exact-wide; "
         "repeatable")
      ->delimiter(',');
  option("--seed", arguments->seed, "N", "Decides the shapes and the values (default: 1)");
  option("--fixtures", arguments->fixtures, "DIR", "Run on these golden files in place of a suite")
      ->excludes(shape, table);
  arguments->contract.add_to(parser);
  option("--shard", arguments->shard, "I/N", "Run only the Ith of N shares of the cases");
  option("--budget", arguments->budget, "TIME", "Keep running new cases for this long in all, such as 10m");
  option("--known-failures", arguments->known_failures, "FILE", "Errors to expect, as lines of TARGET KIND [MxNxK]");
  option("--out", arguments->out, "DIR", "Where failing cases are saved (default: mxverify-failures)");
  parser.add_flag("--shrink", arguments->shrink, "Shrink failures on named shapes too");
  arguments->run.add_to(parser);
  arguments->reporter.add_to(parser);
  return [arguments] { return run_interruptibly([&] { return run_check(*arguments); }); };
}

const Command kCheck("check", "Check kernels against the exact model",
                     "mxverify check kernel.hip --suite leaderboard --json report.json", define_check);

}  // namespace
}  // namespace mxv::cli
