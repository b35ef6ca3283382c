#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace mxv::toolchain {

enum class Language { hip, cuda };

/// The variables that add to the folders in which a compiler looks for headers.
inline constexpr const char* kSearchVariables[] = {"CPATH", "CPLUS_INCLUDE_PATH"};

struct BuildRequest {
  /// The compiler and its flags, without the files.
  std::vector<std::string> command;
  Language language = Language::hip;
  std::filesystem::path source;
  /// Where the command runs.
  std::filesystem::path folder;
  /// Optional: a file that is compiled as if it were the end of the source.
  std::filesystem::path epilogue;
  /// Optional: the command without the flags that only this source needs. What it includes before any source is then
  /// precompiled, and shared between builds. Headers are otherwise most of a small kernel's build.
  std::vector<std::string> prelude_command;
};

struct BuildResult {
  /// Empty if the build failed.
  std::filesystem::path library;
  /// What the compiler said, if it failed.
  std::string errors;
  /// The files that went into it.
  std::set<std::string> inputs;
};

/// The library that an earlier build of the same command, compiler and contents of every file that it read has left.
std::filesystem::path find_cached(const BuildRequest& request);

/// Whether a build of this command and source text has failed. With other headers it may yet succeed.
bool has_failed_before(const BuildRequest& request);

/// Builds into the cache. An entry appears whole or not at all, so any number of runs may share the cache.
BuildResult build(const BuildRequest& request);

}  // namespace mxv::toolchain
