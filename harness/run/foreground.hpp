#pragma once

#include <string>
#include <vector>

#include "support/process.hpp"

namespace mxv::run {

struct Ending {
  ExitStatus status;
  /// The signal that we were sent, or 0.
  int interruption = 0;
  /// A process that had the emulator loaded outlived the program by more than a moment, and was killed.
  bool killed_gpu_user = false;
};

/// Runs a program as a shell would: with our standard streams, folder and terminal. `environment` holds entries of the
/// form NAME=value, laid over ours. A signal that would end us goes to the program instead, which is killed if it has
/// not ended a few seconds later. No process that it started is left. Throws InputError if it cannot be started.
Ending run_in_foreground(const std::vector<std::string>& command, const std::vector<std::string>& environment);

}  // namespace mxv::run
