#include <fmt/core.h>

#include <memory>

#include "cli/command.hpp"
#include "conformance/comparison.hpp"
#include "conformance/runner.hpp"
#include "support/terminal.hpp"

namespace mxv::cli {
namespace {

struct Options {
  std::string device = "emulator";
  std::string output = "conformance.json";
  std::string recording;
};

Exit record(const Options& options) {
  conformance::Runner runner(options.device == "hip" ? worker::DeviceKind::hip : worker::DeviceKind::emulator);
  const conformance::Recording recording = runner.run_all();
  conformance::write_recording(options.output, recording);
  std::size_t recorded = 0;
  for (const auto& run : recording.runs) {
    recorded += run.refusal.empty() ? 1 : 0;
    fmt::print("{:<22} {}\n", run.probe->name,
               run.refusal.empty() ? std::string(run.probe->question) : "did not run: " + run.refusal);
  }
  fmt::print("\nWrote the results of {} probes on {} to {}\n", recorded, recording.device, printable(options.output));
  return recorded == recording.runs.size() ? Exit::passed : Exit::unchecked;
}

Exit compare(const Options& options) {
  const auto comparison = conformance::compare_with_emulator(conformance::read_recording(options.recording));
  fmt::print("{}", comparison.text);
  return comparison.differing != 0 ? Exit::wrong : comparison.unchecked != 0 ? Exit::unchecked : Exit::passed;
}

Action define_conformance(CLI::App& parser) {
  const auto options = std::make_shared<Options>();
  auto* device = parser.add_option("--device", options->device, "Where the probes run")
                     ->check(CLI::IsMember({"emulator", "hip"}))
                     ->capture_default_str();
  auto* output = parser.add_option("-o,--output", options->output, "The file for the raw results")
                     ->type_name("FILE")
                     ->capture_default_str();
  auto* recording =
      parser.add_option("--compare", options->recording, "List where this file and the emulator disagree")
          ->type_name("FILE")
          ->excludes(device, output);
  return [=] { return recording->count() != 0 ? compare(*options) : record(*options); };
}

const Command kConformance("conformance", "Test the emulator against an MI355X, with small probe kernels",
                           "mxverify conformance --device hip -o card.json && mxverify conformance --compare card.json",
                           define_conformance);

}  // namespace
}  // namespace mxv::cli
