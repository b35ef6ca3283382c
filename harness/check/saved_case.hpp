#pragma once

#include <filesystem>

#include "check/report.hpp"

// A saved case is a fixture folder (docs/fixtures.md) whose metadata says how to run it again.

namespace mxv::check {

struct SavedCase {
  /// A built-in variant's name, or an absolute path.
  std::string target;
  TargetOptions target_options;
  RunOptions run;
  Contract contract;
  /// Its case holds the stored inputs.
  Reproduction reproduction;
};

/// Writes a folder inside `parent`, named for what it holds, and returns its path.
std::filesystem::path save_case(const std::filesystem::path& parent, const Session& session, const Fault& fault);

/// Throws InputError if `path` is no saved case, or is damaged or of a newer version.
SavedCase load_case(const std::filesystem::path& path);

}  // namespace mxv::check
