#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "check/report.hpp"

namespace mxv::report {

using namespace check;

/// An error that is expected: a line `TARGET KIND [MxNxK]`, with wildcards as in a shell.
struct KnownFailure {
  /// The line, and where it stands.
  std::string text;
  std::string target;
  std::string kind;
  std::string shape;

  /// Whether `target` matches the name, or the file that it names.
  bool names(const std::string& name) const;
  bool covers(FindingKind found) const;
};

/// Throws InputError, naming the line.
std::vector<KnownFailure> read_known_failures(const std::filesystem::path& file);

/// Turns the listed errors into warnings, and fails the target if a line that applied to it matched nothing.
void excuse(const std::vector<KnownFailure>& lines, TargetReport& report);

}  // namespace mxv::report
