#pragma once

#include <filesystem>

#include "check/report.hpp"
#include "operations/stored/store.hpp"

// A saved case is a fixture folder (docs/fixtures.md) whose metadata says how to run it again.

namespace mxv::check {

struct SavedCase {
  /// A built-in variant's name, or an absolute path, perhaps with ::FUNCTION.
  std::string target;
  TargetOptions target_options;
  RunOptions run;
  operations::StoredCase stored;
};

/// Writes a folder inside `parent`, named for what it holds, and returns its path.
std::filesystem::path save_case(const std::filesystem::path& parent, const Session& session, const Failure& failure);

/// Throws InputError if `path` is no saved case, or is damaged or of a newer version.
SavedCase load_case(const std::filesystem::path& path);

/// The saved calls, as calls of the session's entry points. Throws InputError and CannotCheck.
Reproduction reproduction_of(const SavedCase& saved, Session& session);

}  // namespace mxv::check
