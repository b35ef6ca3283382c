#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace mxv::check {

/// MXVERIFY_CACHE_DIR, or mxverify in the user's cache folder, or else a private one among the temporary files.
std::filesystem::path cache_dir();

enum class Language { hip, cuda };

struct BuildRequest {
  /// The compiler and its flags, without the files.
  std::vector<std::string> command;
  Language language = Language::hip;
  std::filesystem::path source;
  /// Where the command runs.
  std::filesystem::path folder;
};

struct BuildResult {
  /// Empty if the build failed.
  std::filesystem::path library;
  /// What the compiler said, if it failed.
  std::string errors;
};

/// The library that an earlier build of the same command, compiler and contents of every file that it read has left.
std::filesystem::path find_cached(const BuildRequest& request);

/// Builds into the cache. An entry appears whole or not at all, so any number of runs may share the cache.
BuildResult build(const BuildRequest& request);

}  // namespace mxv::check
