#pragma once

#include <nlohmann/json.hpp>

#include "findings/activity.hpp"
#include "findings/settings.hpp"

/// Reads and writes a struct as a JSON object. A key that the text lacks keeps its default.
#define MXV_JSON_FIELDS NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT

namespace mxv {

void to_json(nlohmann::json& to, const Finding& finding);
void from_json(const nlohmann::json& from, Finding& finding);
void to_json(nlohmann::json& to, const Activity& activity);
void from_json(const nlohmann::json& from, Activity& activity);
void to_json(nlohmann::json& to, const ListedInstruction& instruction);
void from_json(const nlohmann::json& from, ListedInstruction& instruction);

MXV_JSON_FIELDS(KernelListing, kernel, instructions, identity)
MXV_JSON_FIELDS(Residue, allocations, has_failed_call, reached)
MXV_JSON_FIELDS(Patch, kernel, offset, text)
MXV_JSON_FIELDS(Settings, sanitize, poisons, threads, step_limit, memory_limit, sample_workgroups, descending, budget,
                supervised, patches)

/// Names come from the user's files, and need not be UTF-8.
template <class Json = nlohmann::json>
std::string dumped(const std::type_identity_t<Json>& value, int indent = -1) {
  return value.dump(indent, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace mxv
