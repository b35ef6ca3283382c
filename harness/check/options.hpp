#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "findings/settings.hpp"
#include "operations/operation.hpp"
#include "worker/devices/device_kind.hpp"

namespace mxv::check {

using operations::Contract;
using operations::Names;
using operations::Sizes;
using worker::DeviceKind;

class Policy;

/// How a target is built and started, and what it is held to.
struct TargetOptions {
  /// Unset means CUDA for a .cu file, and otherwise MXVERIFY_DEVICE or the emulator.
  std::optional<DeviceKind> device;
  /// Compiler flags, split as a shell would and placed after ours.
  std::string cflags;
  /// What relative paths among those flags start from, if not the current folder.
  std::filesystem::path build_folder;
  /// How a code object is launched: "aiter-f4gemm".
  std::string abi;
  /// A checkout of ROCm/aiter, for a .py file.
  std::filesystem::path aiter;
  /// For FILE::FUNCTION: what each parameter is, and which sizes the function takes.
  Names arguments;
  Sizes multiple_of;
  Sizes at_most;
  Contract contract;
  /// Optional.
  std::shared_ptr<const Policy> policy;
};

/// How the calls of a session run.
struct RunOptions {
  bool sanitize = true;
  /// Warnings count as errors.
  bool strict = false;
  /// 0 means one for each core.
  unsigned threads = 0;
  /// For one call. Each of these limits grows with the shape unless it is set.
  std::optional<double> timeout_seconds;
  std::optional<uint64_t> step_limit;
  std::optional<uint64_t> memory_limit;
  std::vector<Patch> patches;
  /// Whether what the code under test prints is passed on to standard error.
  bool show_output = false;
};

}  // namespace mxv::check
