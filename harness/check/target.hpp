#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "check/options.hpp"
#include "findings/activity.hpp"

namespace mxv::check {

/// Code under test that is built and ready to start.
struct Target {
  /// As the user gave it.
  std::string name;
  /// Empty for a built-in variant.
  std::filesystem::path file;
  TargetOptions options;
  DeviceKind device = DeviceKind::emulator;

  /// The worker process: a program that calls `serve`. Empty if the build failed.
  std::vector<std::string> command;
  /// Entries of the form NAME=value, laid over ours.
  std::vector<std::string> environment;
  /// What the build had to say.
  std::vector<Finding> findings;

  /// A leaderboard submission runs in a scratch folder, compiles inside its calls, cannot decline, and owes a right
  /// answer on the shapes that the task allows.
  bool is_submission = false;
  /// C is allocated with its rows rounded up to a multiple of this.
  int c_row_multiple = 1;
};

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
