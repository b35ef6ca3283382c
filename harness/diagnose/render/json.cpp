#include "diagnose/json.hpp"

#include <nlohmann/json.hpp>

namespace mxv::diagnose {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kVersion = 1;

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json describe(const Cause& cause) {
  return {{"names", cause.names}, {"message", cause.sentence}, {"fix", text_or_null(cause.fix)}};
}

Json common_part(const Diagnosis& diagnosis) {
  const bool compared = diagnosis.errors.size() > 0;
  Json report{{"version", kVersion},
              {"verdict", diagnosis.as_expected ? "match" : "mismatch"},
              {"matches", diagnosis.matches()},
              {"cause", text_or_null(diagnosis.cause().value_or(""))},
              {"summary", diagnosis.summary},
              {"elements", compared ? Json(diagnosis.errors.size()) : Json()},
              {"wrong", compared ? Json(count_wrong(diagnosis.errors)) : Json()},
              {"damage", text_or_null(describe_damage(diagnosis.errors))},
              {"causes", Json::array()},
              {"partial", nullptr},
              {"notes", diagnosis.notes}};
  for (const Cause& cause : diagnosis.causes) report["causes"].push_back(describe(cause));
  if (diagnosis.partial) {
    report["partial"] = describe(diagnosis.partial->cause);
    report["partial"]["share"] = diagnosis.partial->share;
  }
  return report;
}

std::string finish(Json report, const Json& own) {
  report.update(own);
  return report.dump(2) + '\n';
}

}  // namespace

std::string to_json(const LayoutDiagnosis& diagnosis) {
  return finish(common_part(diagnosis),
                {{"expression", text_or_null(diagnosis.expression)}, {"needs_probe", diagnosis.needs_probe}});
}

std::string to_json(const QuantDiagnosis& diagnosis) {
  return finish(common_part(diagnosis), {{"scale_rules", diagnosis.scale_rules},
                                         {"tie_rules", diagnosis.tie_rules},
                                         {"nibble_orders", diagnosis.nibble_orders},
                                         {"scale_layouts", diagnosis.scale_layouts}});
}

std::string to_json(const MoeDiagnosis& diagnosis) {
  return finish(common_part(diagnosis),
                {{"reading", text_or_null(diagnosis.reading)}, {"exact_share", diagnosis.exact_share}});
}

std::string to_json(const GemmDiagnosis& diagnosis) {
  Json sources = Json::array();
  for (const NanSource& source : diagnosis.nan_sources) {
    sources.push_back({{"operand", std::string(1, source.operand)},
                       {"offset", source.offset},
                       {"row", source.row},
                       {"block", source.block},
                       {"in_padding", source.in_padding}});
  }
  return finish(common_part(diagnosis), {{"relative_error", diagnosis.relative_error},
                                         {"quantization_noise", diagnosis.quantization_noise},
                                         {"block_weights", diagnosis.block_weights},
                                         {"nan_sources", sources}});
}

}  // namespace mxv::diagnose
