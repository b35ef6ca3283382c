// SARIF 2.1.0, as editors and code hosts read it.

#include <fmt/core.h>

#include "check/json_values.hpp"
#include "findings/kinds.hpp"
#include "report/formats.hpp"
#include "report/phrases.hpp"

namespace mxv::report {
namespace {

namespace fs = std::filesystem;

/// Relative where the file lies under the current folder, which is how a code host finds it in the repository.
std::string uri_of(const std::string& file) {
  const fs::path near = fs::absolute(file).lexically_normal().lexically_proximate(fs::current_path());
  const bool is_inside = !near.native().starts_with("..");
  std::string uri = is_inside ? "" : "file://";
  for (const unsigned char letter : (is_inside ? near : fs::absolute(file).lexically_normal()).string())
    uri += std::isalnum(letter) != 0 || std::strchr("/-._~", letter) != nullptr
               ? std::string(1, static_cast<char>(letter))
               : fmt::format("%{:02X}", letter);
  return uri;
}

Json location_of(const SourceLocation& location) {
  return {{"physicalLocation",
           {{"artifactLocation", {{"uri", uri_of(location.file)}}}, {"region", {{"startLine", location.line}}}}},
          {"message", {{"text", location.what}}}};
}

}  // namespace

std::string sarif_of(const std::vector<std::pair<Finding, std::string>>& findings_and_files, bool all_was_checked) {
  Json rules = Json::array();
  for (const KindGuide& guide : kind_guides())
    rules.push_back(
        {{"id", guide.name}, {"shortDescription", {{"text", guide.meaning}}}, {"help", {{"text", guide.fix}}}});
  Json results = Json::array();
  for (const auto& [finding, file] : findings_and_files) {
    Json related = Json::array();
    for (const SourceLocation& location : finding.locations) {
      related.push_back(location_of(location));
      related.back()["id"] = related.size();
    }
    results.push_back({{"ruleId", name_of(finding.kind)},
                       {"level", name_of(finding.severity)},
                       {"message", {{"text", finding.message}}},
                       {"locations", Json::array({location_of(finding.locations.empty() ? SourceLocation{file, 1, "in"}
                                                                                        : finding.locations.front())})},
                       {"relatedLocations", related}});
  }
  const Json run{{"tool", {{"driver", {{"name", "mxverify"}, {"rules", rules}}}}},
                 {"invocations", Json::array({{{"executionSuccessful", all_was_checked}}})},
                 {"results", results}};
  return dumped<check::Json>({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                              {"version", "2.1.0"},
                              {"runs", Json::array({run})}},
                             2) +
         '\n';
}

std::string render_sarif(const std::vector<TargetReport>& reports) {
  std::vector<std::pair<Finding, std::string>> findings;
  bool all_was_checked = true;
  for (const TargetReport& report : reports) {
    for (const Failure& failure : report.failures) {
      findings.emplace_back(failure.finding, file_of(report.name)).first.message.insert(0, heading_of(failure) + '\n');
    }
    for (const std::string& reason : report.unchecked_reasons)
      findings.emplace_back(Finding{FindingKind::unsupported, Severity::warning, "Could not check: " + reason},
                            file_of(report.name));
    all_was_checked = all_was_checked && report.unchecked_reasons.empty();
  }
  return sarif_of(findings, all_was_checked);
}

}  // namespace mxv::report
