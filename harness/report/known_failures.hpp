#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "check/report.hpp"

namespace mxv::report {

using namespace check;

/// Errors that are expected. Each line of the file is `TARGET KIND [MxNxK]`, with wildcards as in a shell.
class KnownFailures {
 public:
  /// Throws InputError, naming the line.
  explicit KnownFailures(const std::filesystem::path& file);

  /// Turns the listed errors into warnings, and fails the target if a line that applied to it matched nothing.
  void apply(TargetReport& report) const;

 private:
  struct Line {
    std::string text;
    std::string target;
    std::string kind;
    std::string shape;

    bool names(const TargetReport& report) const;
    bool covers(const Failure& failure, const std::optional<Sizes>& where) const;
  };

  std::vector<Line> lines_;
};

}  // namespace mxv::report
