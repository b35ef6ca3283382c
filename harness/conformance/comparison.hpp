#pragma once

#include <string>

#include "conformance/recording.hpp"

namespace mxv::conformance {

struct Comparison {
  /// Each probe's verdict, each word that differs, and a summary.
  std::string text;
  std::size_t agreeing = 0;
  std::size_t differing = 0;
  /// Probes that the recording lacks, or that the emulator could not run.
  std::size_t unchecked = 0;
};

/// Runs the recording's inputs in the emulator. Throws CannotCheck if there is none.
Comparison compare_with_emulator(const Recording& recording);

}  // namespace mxv::conformance
