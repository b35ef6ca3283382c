#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "check/report.hpp"
#include "cli/command.hpp"
#include "cli/report_files.hpp"

// The flags that `check` and `replay` share.

namespace mxv::cli {

/// How the target is built and run. Only the flags that were given change anything.
class RunFlags {
 public:
  void add_to(CLI::App& parser);
  void apply(check::TargetOptions& target, check::RunOptions& run) const;

 private:
  std::optional<std::string> device_;
  std::vector<std::string> cflags_;
  std::optional<std::string> abi_;
  std::optional<std::string> aiter_;
  std::optional<std::string> timeout_;
  std::optional<std::string> step_limit_;
  std::optional<std::string> memory_limit_;
  unsigned threads_ = 0;
  bool no_sanitize_ = false;
  bool strict_ = false;
};

/// Prints each report as it comes, and writes the files that were asked for.
class Reporter {
 public:
  void add_to(CLI::App& parser);

  void open(const std::vector<std::string>& inputs) { files_.open(inputs); }

  /// Shows one line on a terminal, in place of the last.
  static void show_progress(const std::string& line);

  void add(check::TargetReport report);
  Exit finish();

 private:
  bool stats_ = false;
  ReportFiles files_;
  std::vector<check::TargetReport> reports_;
};

}  // namespace mxv::cli
