#include "findings/json.hpp"

namespace mxv {

using nlohmann::json;

MXV_JSON_FIELDS(SourceLocation, file, line, what)
MXV_JSON_FIELDS(LaunchRecord, kernel, grid, block, workgroups, workgroups_run, completed, instructions, mfmas,
                bytes_loaded, bytes_stored, vgprs, agprs, sgprs, lds_bytes, scratch_bytes, spills)

void to_json(json& to, const Finding& finding) {
  to = {{"kind", name_of(finding.kind)},
        {"severity", name_of(finding.severity)},
        {"message", finding.message},
        {"site", finding.site},
        {"kernel", finding.kernel.empty() ? json() : json(finding.kernel)},
        {"locations", finding.locations}};
}

void from_json(const json& from, Finding& finding) {
  const json kernel = from.value("kernel", json());
  finding = {find_finding_kind(from.at("kind").get<std::string>()),
             from.at("severity") == "warning" ? Severity::warning : Severity::error,
             from.at("message"),
             from.value("site", ""),
             kernel.is_null() ? "" : kernel.get<std::string>(),
             from.value("locations", std::vector<SourceLocation>())};
}

void to_json(json& to, const Activity& activity) {
  to = {{"findings", activity.findings},
        {"launches", activity.launches},
        {"modelled", activity.modelled},
        {"notes", activity.notes},
        {"over_budget", activity.over_budget}};
}

void from_json(const json& from, Activity& activity) {
  from.at("findings").get_to(activity.findings);
  from.at("launches").get_to(activity.launches);
  from.at("modelled").get_to(activity.modelled);
  from.at("notes").get_to(activity.notes);
  from.at("over_budget").get_to(activity.over_budget);
}

void to_json(json& to, const ListedInstruction& instruction) {
  const auto& [offset, text, source, reached] = instruction;
  to = reached && text.empty() ? json()
                               : json{{"offset", offset}, {"text", text}, {"source", source}, {"reached", reached}};
}

void from_json(const json& from, ListedInstruction& instruction) {
  instruction = from.is_null()
                    ? ListedInstruction{.reached = true}
                    : ListedInstruction{from.at("offset"), from.at("text"), from.at("source"), from.at("reached")};
}

}  // namespace mxv
