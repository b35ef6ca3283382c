#include "cli/check_flags.hpp"
#include "cli/contract_flags.hpp"
#include "cli/parsing/arguments.hpp"
#include "mutate/report.hpp"
#include "support/interrupt.hpp"

namespace mxv::cli {
namespace {

struct MutateArguments {
  std::vector<std::string> targets;
  std::optional<std::string> suite;
  std::vector<std::string> shapes;
  std::vector<std::string> values;
  std::vector<std::string> kinds;
  std::optional<std::string> sample;
  std::string seed = "1";
  std::string json;
  bool leaderboard = false;
  RunFlags run;
  ContractFlags contract;
};

mutate::CampaignOptions options_from(const MutateArguments& arguments) {
  mutate::CampaignOptions options{.check = {.suite = parse_suite(arguments.suite.value_or("quick")),
                                            .values = arguments.values,
                                            .seed = parse_count(arguments.seed),
                                            .progress = Reporter::show_progress},
                                  .may_fall_back = !arguments.suite && arguments.shapes.empty(),
                                  .compare_leaderboard = arguments.leaderboard};
  for (const std::string& shape : arguments.shapes) options.check.shapes.push_back(operations::parse_sizes(shape));
  for (const std::string& kind : arguments.kinds) options.kinds.push_back(mutate::find_kind(kind));
  if (arguments.sample) options.sample = parse_count(*arguments.sample);
  return options;
}

Exit run_mutate(const MutateArguments& arguments) {
  mutate::CampaignOptions options = options_from(arguments);
  check::TargetOptions target_options{.device = worker::DeviceKind::emulator};
  arguments.contract.apply(target_options);
  arguments.run.apply(target_options, options.check.run);
  mutate::require_valid(target_options, options);
  const auto targets = arguments.targets.empty() ? check::default_targets(target_options) : arguments.targets;
  for (const std::string& target : targets) check::require_usable_target(target, target_options);
  std::optional<AtomicFile> json;
  if (!arguments.json.empty()) {
    for (const std::string& target : targets) require_distinct(arguments.json, check::file_of(target));
    json.emplace(arguments.json);
  }

  std::vector<mutate::Campaign> campaigns;
  for (const std::string& target : targets) {
    campaigns.push_back(mutate::run_campaign(target, target_options, options));
    Reporter::show_progress("");
    std::printf("%s%s", campaigns.size() == 1 ? "" : "\n", to_text(campaigns.back()).c_str());
    std::fflush(stdout);
  }
  if (json) {
    json->write(to_json(campaigns));
    json->commit();
  }
  return exit_for(verdict_of(campaigns));
}

Action define_mutate(CLI::App& parser) {
  const auto arguments = std::make_shared<MutateArguments>();
  const auto option = [&](const char* name, auto& value, const char* type, const char* help) {
    return parser.add_option(name, value, help)->type_name(type)->allow_extra_args(false);
  };
  parser.add_option("TARGET", arguments->targets, "What `check` takes (default: all built-in variants)")->type_name("");
  option("--only", arguments->kinds, "KIND", "wait, barrier, nop, constant, comparison or byte-select; repeatable")
      ->delimiter(',');
  option("--sample", arguments->sample, "N", "Run only N mutants of each kind");
  option("--suite", arguments->suite, "NAME",
         "The suite to test (default: quick, or leaderboard if the target fails it)");
  option("--shape", arguments->shapes, "MxNxK", "A shape to run in place of the suite's; repeatable");
  option("--values", arguments->values, "NAME", "Classes of values, as for `check`; repeatable")->delimiter(',');
  option("--seed", arguments->seed, "N", "Decides the cases and the sample (default: 1)");
  parser.add_flag("--leaderboard", arguments->leaderboard, "Also count what the leaderboard's own check catches");
  option("--json", arguments->json, "FILE", "Write every mutant's fate as JSON");
  arguments->run.add_to(parser);
  arguments->contract.add_to(parser);
  return [arguments] { return run_interruptibly([&] { return run_mutate(*arguments); }); };
}

const Command kMutate("mutate", "Plant faults in a kernel's machine code, and count how many the suite finds",
                      "mxverify mutate blocked --only wait,barrier", define_mutate);

}  // namespace
}  // namespace mxv::cli
