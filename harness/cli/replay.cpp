#include "check/check.hpp"
#include "cli/check_flags.hpp"
#include "operations/stored/store.hpp"
#include "support/interrupt.hpp"

namespace mxv::cli {
namespace {

struct ReplayArguments {
  std::string path;
  std::optional<std::string> target;
  RunFlags run;
  Reporter reporter;
};

Exit run_replay(ReplayArguments& arguments) {
  check::SavedCase saved = check::load_case(arguments.path);
  if (arguments.target) {
    saved.target = *arguments.target;
    saved.target_options.device.reset();
    if (saved.target == check::file_of(saved.target)) saved.target_options.arguments.clear();
  }
  arguments.run.apply(saved.target_options, saved.run);
  check::require_usable_target(saved.target, saved.target_options);
  std::vector<std::string> inputs = operations::files_of(arguments.path);
  inputs.push_back(check::file_of(saved.target));
  arguments.reporter.open(inputs);
  arguments.reporter.add(check::replay(saved, arguments.path));
  return arguments.reporter.finish();
}

Action define_replay(CLI::App& parser) {
  const auto arguments = std::make_shared<ReplayArguments>();
  parser.add_option("CASE", arguments->path, "A folder that `check` saved")->required()->type_name("");
  parser.add_option("--target", arguments->target, "Run it on this, not on the target that failed")
      ->type_name("TARGET");
  arguments->run.add_to(parser);
  arguments->reporter.add_to(parser);
  return [arguments] { return run_interruptibly([&] { return run_replay(*arguments); }); };
}

const Command kReplay("replay", "Run a saved failing case again, on the kernel as it is now",
                      "mxverify replay mxverify-failures/kernel-33x16x64-normal-5f2c1a", define_replay);

}  // namespace
}  // namespace mxv::cli
