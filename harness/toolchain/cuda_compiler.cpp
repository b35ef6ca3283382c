#include "toolchain/cuda_compiler.hpp"

#include <fmt/core.h>

#include <sstream>

#include "support/cannot_check.hpp"
#include "support/process.hpp"
#include "support/shell.hpp"

namespace mxv::toolchain {
namespace {

namespace fs = std::filesystem;

fs::path find_nvcc() {
  if (const auto chosen = environment_value("CUDACXX")) {
    if (const auto nvcc = find_program(*chosen)) return *nvcc;
    throw CannotCheck(fmt::format("no compiler: CUDACXX names {}, which is not a program", *chosen));
  }
  for (const char* name : {"nvcc", "/usr/local/cuda/bin/nvcc"}) {
    if (const auto nvcc = find_program(name)) return *nvcc;
  }
  throw CannotCheck("no compiler: nvcc was not found. Install the CUDA toolkit, or set CUDACXX");
}

/// -arch=native would leave out instructions such as wgmma, and would let GPUs of two kinds share a cached build.
/// The helper asked here is the one that nvcc asks.
std::string architecture_flag(const fs::path& nvcc) {
  constexpr int kFirstWithOwnInstructions = 90;
  constexpr double kTimeoutSeconds = 60;
  const auto query = find_program(fs::canonical(nvcc).parent_path() / "__nvcc_device_query");
  if (!query) return "-arch=native";
  const ProcessResult result = run_process({.command = {*query}}, kTimeoutSeconds);
  int capability = 0;
  if (!result.status.succeeded() || !(std::istringstream(result.output) >> capability)) {
    throw CannotCheck("no device: nvcc found no NVIDIA GPU to build for");
  }
  const bool has_own_instructions = capability >= kFirstWithOwnInstructions;
  return fmt::format("-gencode=arch=compute_{0}{1},code=sm_{0}{1}", capability, has_own_instructions ? "a" : "");
}

}  // namespace

std::vector<std::string> cuda_compiler() {
  const fs::path nvcc = find_nvcc();
  return {nvcc, architecture_flag(nvcc), "-O3", "-std=c++20", "-lineinfo", "-shared", "-Xcompiler=-fPIC"};
}

}  // namespace mxv::toolchain
