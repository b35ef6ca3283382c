// What makes the emulator a program's GPU: the Python that it gets, the stand-in for ROCm, and its variables.
#pragma once

#include <optional>

#include "run/options.hpp"

namespace mxv::run {

/// MXVERIFY_PYTHON; else the active virtual environment's, if it has torch; else the one that ./run set up; else any.
std::optional<std::filesystem::path> find_python();

/// A folder that is laid out as an installation of ROCm, with a hipcc that builds for the emulator. It lasts.
/// Throws std::runtime_error if there is no Python or no clang to make it of.
std::filesystem::path stand_in_for_rocm();

/// Entries of the form NAME=value. Reports go to `scratch`/reports. `rocm` is empty if there is no stand-in.
std::vector<std::string> environment_for(const Options& options, const std::filesystem::path& scratch,
                                         const std::filesystem::path& rocm);

}  // namespace mxv::run
