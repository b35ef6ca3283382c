#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "check/entry.hpp"
#include "worker/worker_process.hpp"

namespace mxv::check {

/// Code under test that is built and ready to start.
struct Target {
  /// As the user gave it.
  std::string name;
  /// Empty for a built-in variant.
  std::filesystem::path file;
  TargetOptions options;
  DeviceKind device = DeviceKind::emulator;

  /// The FUNCTION of FILE::FUNCTION; otherwise empty.
  std::string function;
  /// Its command is empty if the build failed.
  worker::Program program;
  /// What the build had to say.
  std::vector<Finding> findings;
  std::vector<std::string> notes;
  /// Python is slow to start, compiles inside its calls, and cannot decline.
  bool is_python = false;
};

/// The FILE of FILE::FUNCTION, or else `name` itself.
std::string file_of(const std::string& name);

/// The names of the built-in variants for `device`.
std::vector<std::string> built_in_variants(DeviceKind device);

/// What `check` checks when it is given no target: every variant for the device.
std::vector<std::string> default_targets(const TargetOptions& options);

/// Throws InputError if there is none of that name.
DeviceKind find_device(std::string_view name);

/// Opens the device in a worker, and gives its name. Throws CannotCheck, saying what is missing.
std::string require_device(DeviceKind device);

/// The device that `options` and MXVERIFY_DEVICE select for `name`. Throws InputError.
DeviceKind device_for(const std::string& name, const TargetOptions& options);

/// Throws InputError unless `name` is a built-in variant, or a readable file of a known type that suits `options`.
void require_usable_target(const std::string& name, const TargetOptions& options);

/// Builds `name`, through the cache, if it is source. Throws InputError and CannotCheck.
Target prepare_target(const std::string& name, const TargetOptions& options = {});

}  // namespace mxv::check
