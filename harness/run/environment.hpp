// What makes the emulator a program's GPU.
#pragma once

#include "run/options.hpp"

namespace mxv::run {

/// Entries of the form NAME=value. Reports go to `scratch`/reports. `rocm` is empty if there is no stand-in.
std::vector<std::string> environment_for(const Options& options, const std::filesystem::path& scratch,
                                         const std::filesystem::path& rocm);

}  // namespace mxv::run
