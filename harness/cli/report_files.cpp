#include "cli/report_files.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace mxv::cli {

Exit exit_for(Verdict verdict) {
  return verdict == Verdict::pass ? Exit::passed : verdict == Verdict::fail ? Exit::wrong : Exit::unchecked;
}

void ReportFiles::add_to(CLI::App& parser) {
  parser.add_option("--json", paths_[json], "Write the report as JSON")->type_name("FILE");
  parser.add_option("--junit", paths_[junit], "Write the report as JUnit XML")->type_name("FILE");
  parser.add_option("--html", paths_[html], "Write the report as one web page")->type_name("FILE");
  parser.add_option("--sarif", paths_[sarif], "Write the findings as SARIF, for editors and pull requests")
      ->type_name("FILE");
}

void ReportFiles::open(const std::vector<std::string>& inputs) {
  for (std::size_t format = 0; format < paths_.size(); ++format) {
    const std::string& path = paths_[format];
    if (path.empty()) continue;
    if (std::ranges::count(paths_, path) > 1) throw InputError("two reports would go to " + path);
    for (const std::string& input : inputs) require_distinct(path, input);
    files_[format].emplace(path);
  }
}

}  // namespace mxv::cli
