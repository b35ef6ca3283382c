#include "check/json_values.hpp"
#include "report/coverage.hpp"
#include "report/formats.hpp"

namespace mxv::report {
namespace {

constexpr int kFormatVersion = 1;

Json json_of(const Failure& failure) {
  Json json{
      {"kind", std::string(name_of(failure.finding.kind))},
      {"severity", name_of(failure.finding.severity)},
      {"shape", nullptr},
      {"message", failure.finding.message},
      {"cause", or_null(failure.cause())},
      {"replay", failure.replay.empty() ? Json() : Json(std::filesystem::absolute(failure.replay).lexically_normal())},
      {"matches", failure.diagnosis ? failure.diagnosis->matches() : std::vector<std::string>()},
      {"explanation", failure.diagnosis ? Json(diagnose::explain(*failure.diagnosis)) : Json()},
      {"known", failure.is_known},
      {"kernels", failure.kernels},
      {"seen_on", Json::array()},
      {"kernel", failure.finding.kernel.empty() ? Json() : Json(failure.finding.kernel)},
      {"locations", Json::array()}};
  for (const auto& [file, line, what] : failure.finding.locations)
    json["locations"].push_back({{"file", file}, {"line", line}, {"what", what}});
  if (const auto& trace = failure.trace) {
    json["trace"] = {{"output", {trace->row, trace->col}},
                     {"operand", trace->operand},
                     {"expected", trace->expected},
                     {"actual", trace->actual}};
  }
  for (const Sizes& shape : failure.seen_on) json["seen_on"].push_back(shape_of(shape));
  if (failure.reproduction) {
    const Case& test = failure.reproduction->test;
    json["shape"] = shape_of(test.called_shape());
    json["sizes"] = sizes_of(test.called_shape());
    json["entry"] = test.entry->symbol;
    json["values"] = test.values;
    json["seed"] = test.seed;
    json["property"] = name_of(failure.reproduction->property);
  }
  return json;
}

Json json_of(const LaunchRecord& launch) {
  return {{"kernel", launch.kernel},
          {"workgroups", launch.workgroups},
          {"workgroups_run", launch.workgroups_run},
          {"instructions", launch.instructions},
          {"mfmas", launch.mfmas},
          {"bytes_loaded", launch.bytes_loaded},
          {"bytes_stored", launch.bytes_stored},
          {"vgprs", launch.vgprs},
          {"agprs", launch.agprs},
          {"sgprs", launch.sgprs},
          {"lds_bytes", launch.lds_bytes},
          {"scratch_bytes", launch.scratch_bytes},
          {"spills", launch.spills}};
}

Json json_of(const ShapeResult& result, const TargetReport& report) {
  Json launches = Json::array();
  for (const LaunchRecord& launch : result.launches) launches.push_back(json_of(launch));
  return {{"entry", result.entry->symbol},
          {"shape", shape_of(result.shape)},
          {"sizes", sizes_of(result.shape)},
          {"result", name_of(result.status)},
          {"cases", result.cases},
          {"ran", report.what_ran(result)},
          {"modelled", result.modelled},
          {"within_leaderboard_tolerance", or_null(result.is_close)},
          {"reading", result.readings.empty() ? Json() : Json(result.readings.front())},
          {"launches", launches}};
}

Json json_of(const Coverage& coverage) {
  Json runs = Json::array();
  for (const auto& [first, count] : coverage.unreached) {
    runs.push_back({{"offset", first.offset}, {"count", count}, {"text", first.text}, {"source", first.source}});
  }
  return {{"kernel", coverage.kernel},
          {"instructions", coverage.instructions},
          {"reached", coverage.reached},
          {"unreached", runs}};
}

Json json_of(const TargetReport& report) {
  Json json{{"name", report.name},
            {"verdict", name_of(report.verdict)},
            {"cases", report.cases},
            {"declined", report.declined},
            {"kernels", report.kernels},
            {"findings", Json::array()},
            {"device", name_of(report.device)},
            {"sanitized", report.sanitized},
            {"unchecked", report.unchecked_reasons},
            {"fixed", report.fixed},
            {"notes", report.notes},
            {"outputs", report.judged},
            {"exact_share", report.judged > 0 ? Json(report.exact_share()) : Json()},
            {"shapes", Json::array()},
            {"coverage", Json::array()}};
  for (const PolicyVerdict& verdict : report.policy_verdicts()) json[verdict.key] = or_null(verdict.answer);
  for (const Failure& failure : report.failures) json["findings"].push_back(json_of(failure));
  for (const ShapeResult& result : report.shapes) json["shapes"].push_back(json_of(result, report));
  for (const KernelListing& listing : report.listing) json["coverage"].push_back(json_of(coverage_of(listing)));
  return json;
}

}  // namespace

std::string render_json(const std::vector<TargetReport>& reports) {
  Json json{{"version", kFormatVersion}, {"verdict", name_of(verdict_of(reports))}, {"targets", Json::array()}};
  for (const TargetReport& report : reports) json["targets"].push_back(json_of(report));
  return dumped<Json>(json, 2) + '\n';
}

}  // namespace mxv::report
