#include "check/check.hpp"

#include "check/arguments.hpp"
#include "check/known_failures.hpp"
#include "check/shape_table.hpp"
#include "cli/check_flags.hpp"
#include "fixtures/store.hpp"
#include "support/interrupt.hpp"

namespace mxv::cli {
namespace {

struct Arguments {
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
  check::Contract contract;
  bool shrink = false;
  RunFlags run;
  Reporter reporter;
};

check::CheckOptions options_from(const Arguments& arguments, std::vector<std::string>& notes) {
  check::CheckOptions options{.suite = check::parse_suite(arguments.suite),
                              .fixtures = arguments.fixtures,
                              .values = check::parse_values(arguments.values),
                              .seed = check::parse_count(arguments.seed),
                              .contract = arguments.contract,
                              .shard = check::parse_shard(arguments.shard),
                              .shrink_named_shapes = arguments.shrink,
                              .out = arguments.out,
                              .progress = Reporter::show_progress};
  for (const std::string& shape : arguments.shapes) options.shapes.push_back(fixtures::parse_shape(shape));
  for (const std::string& file : arguments.shape_tables) {
    const check::ShapeTable table = check::read_shape_table(file);
    options.table_shapes.insert(options.table_shapes.end(), table.shapes.begin(), table.shapes.end());
    for (const std::string& reason : table.left_out)
      notes.emplace_back("left out of ").append(file).append(", ").append(reason);
  }
  if (arguments.budget) options.budget_seconds = check::parse_seconds(*arguments.budget);
  return options;
}

Exit run(Arguments& arguments) {
  std::vector<std::string> notes;
  check::CheckOptions options = options_from(arguments, notes);
  check::TargetOptions target_options;
  arguments.run.apply(target_options, options.run);
  check::require_valid(options);
  std::optional<check::KnownFailures> known;
  if (!arguments.known_failures.empty()) known.emplace(arguments.known_failures);

  std::vector<std::string> targets = arguments.targets;
  if (targets.empty()) targets = check::default_targets(target_options);
  for (const std::string& target : targets) check::require_usable_target(target, target_options);
  std::vector<std::string> inputs;
  if (!arguments.fixtures.empty()) inputs = fixtures::files_of(arguments.fixtures);
  inputs.insert(inputs.end(), arguments.targets.begin(), arguments.targets.end());
  inputs.insert(inputs.end(), arguments.shape_tables.begin(), arguments.shape_tables.end());
  inputs.push_back(arguments.known_failures);
  arguments.reporter.open(inputs);

  if (options.budget_seconds) *options.budget_seconds /= static_cast<double>(targets.size());
  for (const std::string& target : targets) {
    check::TargetReport report = check::check_target(target, target_options, options);
    report.notes.insert(report.notes.end(), notes.begin(), notes.end());
    if (known) known->apply(report);
    arguments.reporter.add(std::move(report));
  }
  return arguments.reporter.finish();
}

Action define(CLI::App& parser) {
  const auto arguments = std::make_shared<Arguments>();
  const auto option = [&](const char* name, auto& value, const char* type, const char* help) {
    return parser.add_option(name, value, help)->type_name(type)->allow_extra_args(false);
  };
  parser
      .add_option("TARGET", arguments->targets,
                  "Built-in variants (default: all), or .hip, .cu, .so, .co, .hsaco or .py files")
      ->type_name("");
  option("--suite", arguments->suite, "NAME", "quick (default), leaderboard or deep");
  auto* shape = option("--shape", arguments->shapes, "MxNxK", "A shape to run in place of the suite's; repeatable");
  auto* table =
      option("--shapes-from", arguments->shape_tables, "FILE", "The same, from the columns M, N and K of a CSV file");
  option("--values", arguments->values, "NAME",
         "normal, ties, threshold, zeros, tiny, outliers, wide, one-hot (the default eight), huge, nonfinite or all; "
         "repeatable")
      ->delimiter(',');
  option("--seed", arguments->seed, "N", "Decides the shapes and the values (default: 1)");
  option("--fixtures", arguments->fixtures, "DIR", "Run on these golden files in place of a suite")
      ->excludes(shape, table);
  option("--convention", arguments->contract.convention, "NAME", "How A must be quantised (default: aiter)");
  option("--scale-layout", arguments->contract.scale_layout, "NAME", "How scales lie (default: aiter_e8m0_shuffle)");
  option("--weight-layout", arguments->contract.weight_layout, "NAME",
         "How b_shuffle lies (default: aiter_weight_16x16)");
  option("--bf16-partials", arguments->contract.bf16_partials, "N",
         "A looser contract: up to N partial sums may be added in bf16");
  option("--shard", arguments->shard, "I/N", "Run only the Ith of N shares of the cases");
  option("--budget", arguments->budget, "TIME", "Keep running new cases for this long in all, such as 10m");
  option("--known-failures", arguments->known_failures, "FILE", "Errors to expect, as lines of TARGET KIND [MxNxK]");
  option("--out", arguments->out, "DIR", "Where failing cases are saved (default: mxverify-failures)");
  parser.add_flag("--shrink", arguments->shrink, "Shrink failures on named shapes too");
  arguments->run.add_to(parser);
  arguments->reporter.add_to(parser);
  return [arguments] { return run_interruptibly([&] { return run(*arguments); }); };
}

const Command command("check", "Check kernels against the exact model",
                      "mxverify check kernel.hip --suite leaderboard --json report.json", define);

}  // namespace
}  // namespace mxv::cli
