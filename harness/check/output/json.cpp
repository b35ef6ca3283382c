#include "check/output/coverage.hpp"
#include "check/output/formats.hpp"
#include "check/output/json_values.hpp"

namespace mxv::check {
namespace {

constexpr int kFormatVersion = 1;

Json json_of(const Fault& fault) {
  Json json{
      {"kind", std::string(name_of(fault.finding.kind))},
      {"severity", name_of(fault.finding.severity)},
      {"shape", nullptr},
      {"message", fault.finding.message},
      {"cause", or_null(fault.cause())},
      {"replay", fault.replay.empty() ? Json() : Json(std::filesystem::absolute(fault.replay).lexically_normal())},
      {"matches", fault.diagnosis ? fault.diagnosis->matches() : std::vector<std::string>()},
      {"explanation", fault.diagnosis ? Json(diagnose::explain(*fault.diagnosis)) : Json()},
      {"known", fault.is_known},
      {"kernels", fault.kernels},
      {"seen_on", Json::array()}};
  for (const Shape shape : fault.seen_on) json["seen_on"].push_back(sizes_of(shape));
  if (fault.reproduction) {
    const Case& test = fault.reproduction->test;
    json["shape"] = sizes_of(test.called_shape());
    json["entry"] = symbol_of(test.entry);
    json["values"] = name_of(test.values);
    json["seed"] = test.seed;
    json["property"] = name_of(fault.reproduction->property);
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
  return {{"entry", symbol_of(result.entry)},
          {"shape", sizes_of(result.shape)},
          {"result", name_of(result.status)},
          {"cases", result.cases},
          {"ran", report.what_ran(result)},
          {"modelled", result.modelled},
          {"within_leaderboard_tolerance", or_null(result.leaderboard_accepts)},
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
            {"unchecked", report.gaps},
            {"fixed", report.fixed},
            {"notes", report.notes},
            {"outputs", report.judged},
            {"exact_share", report.judged > 0 ? Json(report.exact_share()) : Json()},
            {"leaderboard_accepts", or_null(report.passes_leaderboard())},
            {"right_on_task", report.is_submission ? or_null(report.is_right_on_task()) : Json()},
            {"shapes", Json::array()},
            {"coverage", Json::array()}};
  for (const Fault& fault : report.faults) json["findings"].push_back(json_of(fault));
  for (const ShapeResult& result : report.shapes) json["shapes"].push_back(json_of(result, report));
  for (const KernelListing& listing : report.listing) json["coverage"].push_back(json_of(coverage_of(listing)));
  return json;
}

}  // namespace

std::string render_json(const std::vector<TargetReport>& reports) {
  Json json{{"version", kFormatVersion}, {"verdict", name_of(verdict_of(reports))}, {"targets", Json::array()}};
  for (const TargetReport& report : reports) json["targets"].push_back(json_of(report));
  return text_of(json, 2) + '\n';
}

std::string valid_utf8(const std::string& text) { return Json::parse(text_of(text)); }

}  // namespace mxv::check
