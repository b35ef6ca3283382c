#include "check/saved_case.hpp"

#include <fmt/core.h>

#include "check/output/json_values.hpp"
#include "fixtures/sha256.hpp"
#include "fixtures/store.hpp"
#include "support/find_by_name.hpp"

namespace mxv::check {
namespace {

namespace fs = std::filesystem;

constexpr int kFormatVersion = 1;

template <class T>
std::optional<T> optional_at(const Json& object, const char* key) {
  return object.at(key).is_null() ? std::nullopt : std::optional(object.at(key).get<T>());
}

Shape shape_from(const Json& sizes) { return {sizes.at(0), sizes.at(1), sizes.at(2)}; }

Json json_of(const Case& test) {
  return {{"entry", symbol_of(test.entry)},
          {"shape", sizes_of(test.shape)},
          {"values", name_of(test.values)},
          {"seed", test.seed},
          {"stretched_to", test.stretched_to ? sizes_of(*test.stretched_to) : Json()}};
}

Case case_from(const Json& object) {
  Case test{find_by_name(kAllEntries, object.at("entry").get<std::string>(), "entry point", symbol_of),
            shape_from(object.at("shape")), fixtures::find_value_class(object.at("values").get<std::string>()),
            object.at("seed")};
  if (!object.at("stretched_to").is_null()) test.stretched_to = shape_from(object.at("stretched_to"));
  return test;
}

Json metadata_of(const Session& session, const Reproduction& reproduction) {
  const Target& target = session.target();
  const TargetOptions& options = target.options;
  const RunOptions& run = session.options();
  Json prelude = Json::array();
  for (const Case& earlier : reproduction.prelude) prelude.push_back(json_of(earlier));
  return {{"check_version", kFormatVersion},
          {"target", target.file.empty() ? target.name : target.file.string()},
          {"device", name_of(target.device)},
          {"cflags", options.cflags},
          {"build_folder", options.build_folder.empty() ? fs::current_path() : options.build_folder},
          {"abi", options.abi},
          {"aiter", options.aiter},
          {"sanitize", run.sanitize},
          {"timeout", or_null(run.timeout_seconds)},
          {"step_limit", or_null(run.step_limit)},
          {"memory_limit", or_null(run.memory_limit)},
          {"bf16_partials", session.contract().bf16_partials},
          {"weight_layout", session.contract().weight_layout},
          {"property", name_of(reproduction.property)},
          {"case", json_of(reproduction.test)},
          {"prelude", prelude}};
}

void require_sound_stretch(const Case& test) {
  const auto is_sound = [](std::size_t held, std::size_t full) {
    return held == full || (held % 512 == 0 && held > 0 && full > held && full % 256 == 0 && full < (1 << 24));
  };
  const Shape full = test.called_shape();
  if (is_sound(test.shape.m, full.m) && is_sound(test.shape.n, full.n) && test.shape.k == full.k) return;
  throw InputError(
      fmt::format("the saved inputs of {} cannot be stretched to {}", describe(test.shape), describe(full)));
}

SavedCase case_from(const Json& metadata, const fixtures::Entry& entry) {
  SavedCase saved{metadata.at("target")};
  saved.target_options = {.device = find_device(metadata.at("device").get<std::string>()),
                          .cflags = metadata.at("cflags"),
                          .abi = metadata.at("abi"),
                          .aiter = metadata.at("aiter").get<std::string>()};
  if (const std::string folder = metadata.at("build_folder"); fs::is_directory(folder)) {
    saved.target_options.build_folder = folder;
  }
  saved.run = {.sanitize = metadata.at("sanitize"),
               .timeout_seconds = optional_at<double>(metadata, "timeout"),
               .step_limit = optional_at<std::uint64_t>(metadata, "step_limit"),
               .memory_limit = optional_at<std::uint64_t>(metadata, "memory_limit")};
  saved.contract = {entry.recipe.convention, entry.recipe.scale_layout, metadata.at("weight_layout"),
                    metadata.at("bf16_partials")};

  Reproduction& reproduction = saved.reproduction;
  const Case described = case_from(metadata.at("case"));
  reproduction.test =
      case_of(described.entry, std::make_shared<const fixtures::Problem>(fixtures::load_problem(entry)));
  reproduction.test.stretched_to = described.stretched_to;
  require_sound_stretch(reproduction.test);
  reproduction.property = find_by_name(kAllProperties, metadata.at("property").get<std::string>(), "property",
                                       [](Property property) { return name_of(property); });
  for (const Json& earlier : metadata.at("prelude"))
    require_sound_stretch(reproduction.prelude.emplace_back(case_from(earlier)));
  return saved;
}

}  // namespace

fs::path save_case(const fs::path& parent, const Session& session, const Fault& fault) {
  const Case& test = fault.reproduction->test;
  const std::string metadata = text_of(metadata_of(session, *fault.reproduction));
  const Contract& contract = session.contract();
  const std::string identity = metadata + contract.convention + contract.scale_layout;
  constexpr std::size_t kLongestStem = 100;
  fs::path folder =
      parent / fmt::format("{}-{}-{}-{}", fs::path(session.target().name).stem().string().substr(0, kLongestStem),
                           describe(test.called_shape()), name_of(test.values),
                           fixtures::sha256(std::as_bytes(std::span(identity))).substr(0, 6));
  const bool has_own_output =
      fault.evidence && test.entry != Entry::quant && fault.reproduction->property == Property::agreement;
  fixtures::save_case(folder, *problem_of(test, contract), metadata,
                      has_own_output ? as_bf16(fault.evidence->outputs[0]) : reference::MatrixView<reference::Bf16>());
  return folder;
}

SavedCase load_case(const fs::path& path) {
  const std::vector<fixtures::Entry> entries = fixtures::read_manifest(path);
  try {
    const Json metadata = Json::parse(entries.at(0).metadata_json);
    if (entries.size() != 1 || !metadata.contains("check_version")) {
      throw InputError(path.string() +
                       " holds fixtures, not a saved case. Run a kernel on them with `check --fixtures`");
    }
    if (const int version = metadata.at("check_version"); version > kFormatVersion) {
      throw InputError(fmt::format("{} is a saved case of version {}, and this mxverify reads version {}",
                                   path.string(), version, kFormatVersion));
    }
    return case_from(metadata, entries[0]);
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("the saved case {} is damaged: {}", path.string(), error.what()));
  }
}

}  // namespace mxv::check
