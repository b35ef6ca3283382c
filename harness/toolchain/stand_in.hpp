// A folder that stands in for ROCm. Its hipcc, written in Python, also knows where HIP's real headers and libraries
// are.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace mxv::toolchain {

/// MXVERIFY_PYTHON, else the active environment if it has torch, else the one in the cache, else python3.
std::optional<std::filesystem::path> find_python();

/// Makes the folder if need be. Throws if there is no Python or no clang.
std::filesystem::path stand_in_for_rocm();

/// What its tools need to know, as NAME=VALUE.
std::vector<std::string> stand_in_variables();

}  // namespace mxv::toolchain
