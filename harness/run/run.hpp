#pragma once

#include "run/options.hpp"
#include "run/report.hpp"

namespace mxv::run {

/// Runs the program, and all that it starts, with the emulator as their GPU. Throws InputError for bad options.
Report run(const Options& options);

}  // namespace mxv::run
