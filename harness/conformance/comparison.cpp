#include "conformance/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "conformance/runner.hpp"
#include "support/terminal.hpp"

namespace mxv::conformance {
namespace {

// A matrix instruction's result depends on every lane, so one lane's inputs would explain nothing.
constexpr std::size_t kMostInputsShown = 4;

std::string describe_word(const ProbeRun& recorded, const ProbeRun& emulated, std::size_t index) {
  const Probe& probe = *recorded.probe;
  const std::size_t lane = index / probe.output_words;
  std::string line =
      fmt::format("  case {} lane {:2} word {}: recorded {:08x}, emulated {:08x}", lane / kLanes, lane % kLanes,
                  index % probe.output_words, recorded.outputs[index], emulated.outputs[index]);
  if (probe.input_words <= kMostInputsShown) {
    line += "; inputs";
    for (std::size_t i = 0; i < probe.input_words; ++i)
      line += fmt::format(" {:08x}", recorded.inputs[lane * probe.input_words + i]);
  }
  return line + (emulated.unspecified[index] ? " (the emulator calls this unspecified)\n" : "\n");
}

void add_line(Comparison& comparison, const Probe& probe, const std::string& verdict) {
  comparison.text += fmt::format("{:<22} {}\n", probe.name, printable(verdict));
}

void add_unchecked(Comparison& comparison, const Probe& probe, const std::string& why) {
  ++comparison.unchecked;
  add_line(comparison, probe, "not compared: " + why);
}

void compare_run(Comparison& comparison, const ProbeRun& recorded, Runner& emulator) {
  const Probe& probe = *recorded.probe;
  if (!recorded.refusal.empty()) return add_unchecked(comparison, probe, "not recorded: " + recorded.refusal);
  const ProbeRun emulated = emulator.run(probe, recorded.inputs);
  if (!emulated.refusal.empty()) return add_unchecked(comparison, probe, emulated.refusal);

  std::string details;
  std::size_t count = 0;
  for (std::size_t index = 0; index < recorded.outputs.size(); ++index) {
    if (recorded.outputs[index] == emulated.outputs[index]) continue;
    ++count;
    details += describe_word(recorded, emulated, index);
  }
  ++(count == 0 ? comparison.agreeing : comparison.differing);
  const std::string total = with_commas(recorded.outputs.size());
  add_line(comparison, probe,
           count == 0 ? fmt::format("agrees in all {} words", total)
                      : fmt::format("DIFFERS in {} of {} words ({})", with_commas(count), total, probe.question));
  comparison.text += details;
}

}  // namespace

Comparison compare_with_emulator(const Recording& recording) {
  Runner emulator(worker::DeviceKind::emulator);
  Comparison comparison;
  for (const ProbeRun& run : recording.runs) compare_run(comparison, run, emulator);
  for (const Probe& probe : all_probes()) {
    if (std::ranges::count(recording.runs, &probe, &ProbeRun::probe) == 0)
      add_unchecked(comparison, probe, "it is not in the file");
  }
  comparison.text +=
      fmt::format("\n{} against the emulator: {} agree, {} differ, {} not compared.\n", printable(recording.device),
                  comparison.agreeing, comparison.differing, comparison.unchecked);
  if (recording.emulated) comparison.text += "The recording was itself emulated, so this says nothing about a card.\n";
  return comparison;
}

}  // namespace mxv::conformance
