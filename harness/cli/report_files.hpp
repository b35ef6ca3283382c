#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "findings/finding.hpp"
#include "support/atomic_file.hpp"

namespace mxv::cli {

Exit exit_for(Verdict verdict);

/// The files that --json, --junit, --html and --sarif ask for.
class ReportFiles {
 public:
  enum Format { json, junit, html, sarif };

  void add_to(CLI::App& parser);
  /// Comes before the work, so that a bad path is refused at once. No report may replace one of `inputs`.
  void open(const std::vector<std::string>& inputs);
  bool wants(Format format) const { return !paths_[format].empty(); }

  /// `renderers` are in the order of `Format`.
  template <class Report>
  void write(const Report& report, const std::array<std::string (*)(const Report&), 4>& renderers) {
    for (std::size_t format = 0; format < files_.size(); ++format) {
      if (!files_[format]) continue;
      files_[format]->write(renderers[format](report));
      files_[format]->commit();
    }
  }

 private:
  std::array<std::string, 4> paths_;
  std::array<std::optional<AtomicFile>, 4> files_;
};

}  // namespace mxv::cli
