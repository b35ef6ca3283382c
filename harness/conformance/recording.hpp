#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "conformance/probes.hpp"

namespace mxv::conformance {

struct ProbeRun {
  const Probe* probe = nullptr;
  Words inputs;
  /// Empty if the probe did not run, and then `refusal` says why.
  Words outputs;
  std::string refusal;
  /// The outputs for which the emulator has only a guess, by index. This is not stored.
  std::vector<bool> unspecified;
};

/// The raw results of one device. It holds the inputs too, so that it can be read with no other file.
struct Recording {
  std::string device;
  bool emulated = false;
  std::vector<ProbeRun> runs;
};

void write_recording(const std::filesystem::path& file, const Recording& recording);

/// Throws InputError.
Recording read_recording(const std::filesystem::path& file);

}  // namespace mxv::conformance
