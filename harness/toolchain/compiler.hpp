#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace mxv::toolchain {

inline constexpr const char* kHowToGetClang =
    "Install clang 20 or newer with lld, clang-offload-bundler and llvm-objcopy (on Debian: apt-get install clang-22 "
    "clang-tools-22 lld-22 llvm-22) or ROCm 7, or set MXVERIFY_CLANG";

/// A command that builds HIP for gfx950 into a shared library, short of the user's flags and the files.
struct HipCompiler {
  std::vector<std::string> command;
  /// The ROCm installation whose headers it uses; empty for our compact headers.
  std::filesystem::path rocm;
};

/// MXVERIFY_CLANG with our headers, else the user's ROCm if it is version 7 or newer, else clang 20 or newer with our
/// headers. Throws CannotCheck, saying what to install.
HipCompiler find_hip_compiler();

/// If a failed build's `errors` name a part of HIP that our compact headers lack, a sentence that says which.
std::optional<std::string> lack_in_compact_headers(const std::string& errors);

}  // namespace mxv::toolchain
