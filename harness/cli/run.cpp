#include "run/run.hpp"

#include <csignal>

#include "cli/command.hpp"
#include "cli/parsing/arguments.hpp"
#include "cli/report_files.hpp"
#include "diagnose/wording.hpp"
#include "run/render.hpp"
#include "support/error.hpp"
#include "toolchain/stand_in.hpp"

namespace mxv::cli {
namespace {

struct RunArguments {
  run::Options options;
  std::vector<std::string> cflags;
  std::optional<std::string> test_budget;
  std::optional<std::string> step_limit;
  std::optional<std::string> memory_limit;
  std::string known_failures;
  ReportFiles files;
  bool no_sanitize = false;
};

run::Options options_from(const RunArguments& arguments) {
  run::Options options = arguments.options;
  options.cflags = diagnose::joined(arguments.cflags, " ");
  options.settings.sanitize = !arguments.no_sanitize;
  if (arguments.test_budget) options.test_budget = parse_count(*arguments.test_budget);
  if (arguments.step_limit) options.settings.step_limit = parse_count(*arguments.step_limit);
  if (arguments.memory_limit) options.settings.memory_limit = parse_bytes(*arguments.memory_limit);
  if (!arguments.known_failures.empty()) options.known_failures = report::read_known_failures(arguments.known_failures);
  // A line with a shape is meant for `check`.
  std::erase_if(options.known_failures, [](const report::KnownFailure& line) { return line.shape != "*"; });
  return options;
}

Exit run_program(RunArguments& arguments) {
  const run::Options options = options_from(arguments);
  std::vector<std::string> inputs = options.command;
  inputs.push_back(arguments.known_failures);
  arguments.files.open(inputs);
  const run::Report report = run::run(options);
  arguments.files.write(report, {run::render_json, run::render_junit, run::render_html, run::render_sarif});
  std::fputs(run::render_text(report, Palette::of(stderr)).c_str(), stderr);
  // A shell stops its loop only if its child died of the signal.
  if (report.interruption != 0) std::raise(report.interruption);
  return exit_for(report.verdict());
}

Action define_run(CLI::App& parser) {
  const auto arguments = std::make_shared<RunArguments>();
  run::Options& options = arguments->options;
  // The command's words must stay as they are, so the parser is left to pass them over. This positional takes none of
  // them: it is there for the help, and so that `--` does not end the subcommand.
  parser.prefix_command()->validate_positionals();
  parser
      .add_option("COMMAND", "With its arguments: an executable, a .hip or .cpp file, a .py script, python or pytest")
      ->check([](const std::string&) { return std::string("is passed over"); }, "")
      ->type_name("");
  parser.add_option("--aiter", options.aiter, "A checkout of ROCm/aiter, for `import aiter`")->type_name("DIR");
  parser.add_option("--cflags", arguments->cflags, "Compiler flags for HIP code, placed after ours")
      ->type_name("FLAGS")
      ->allow_extra_args(false);
  parser.add_option("--threads", options.settings.threads, "Threads to use (default: one for each core)")
      ->check(CLI::Range(0, 1024).description(""))
      ->type_name("N");
  parser.add_flag("--no-sanitize", arguments->no_sanitize,
                  "Watch bounds only, not waits, races, hazards or undefined data");
  parser.add_flag("--strict", options.strict, "Count warnings as errors");
  parser.add_option("--known-failures", arguments->known_failures, "Expected errors, each a line TARGET KIND")
      ->type_name("FILE");
  parser
      .add_option("--test-budget", arguments->test_budget,
                  "Wave instructions after which a test of pytest is skipped; 0 for no limit (default: " +
                      std::to_string(run::kDefaultTestBudget) + ")")
      ->type_name("N");
  parser.add_option("--step-limit", arguments->step_limit, "Wave instructions after which a workgroup counts as hung")
      ->type_name("N");
  parser.add_option("--memory-limit", arguments->memory_limit, "Device memory for each process (default: 16G)")
      ->type_name("SIZE");
  arguments->files.add_to(parser);
  return [arguments, &parser] {
    std::vector<std::string>& command = arguments->options.command = parser.remaining();
    if (!command.empty() && command.front() == "--") command.erase(command.begin());
    return run_program(*arguments);
  };
}

Action define_rocm_path(CLI::App& /*parser*/) {
  return [] {
    std::puts(toolchain::stand_in_for_rocm().c_str());
    return Exit::passed;
  };
}

const Command kRun("run", "Runs a program, a script or a test suite with the emulator as its GPU, under the sanitizers",
                   "mxverify run pytest tests/ -k mxfp4", define_run);
const Command kRocmPath("rocm-path", "Prints a folder that stands in for ROCm, whose hipcc builds for the emulator",
                        "make HIPCXX=$(mxverify rocm-path)/bin/hipcc", define_rocm_path);

}  // namespace
}  // namespace mxv::cli
