#include "check/saved_case.hpp"

#include <fmt/core.h>

#include "check/json_values.hpp"
#include "operations/stored/sha256.hpp"
#include "operations/stored/store.hpp"
#include "support/find_by_name.hpp"

namespace mxv::check {
namespace {

namespace fs = std::filesystem;

constexpr int kFormatVersion = 2;

template <class T>
std::optional<T> optional_at(const Json& object, const char* key) {
  return object.at(key).is_null() ? std::nullopt : std::optional(object.at(key).get<T>());
}

/// Version 1 wrote [m, n, k].
Sizes sizes_from(const Json& sizes) {
  if (sizes.is_array()) return {sizes.at(0), sizes.at(1), sizes.at(2)};
  Sizes named;
  for (const auto& [name, size] : sizes.items()) named = named.with(name, size);
  return named;
}

Json json_of(const Case& test) {
  return {{"entry", test.entry->symbol},
          {"shape", sizes_of(test.shape)},
          {"values", test.values},
          {"seed", test.seed},
          {"stretched_to", test.stretched_to ? sizes_of(*test.stretched_to) : Json()}};
}

// A function of the user's own may go by another name in another file.
Case case_from(const Json& object, Session& session) {
  const Entry entry = session.target().function.empty() ? session.entry(object.at("entry").get<std::string>())
                                                        : session.entries().front();
  Case test{entry, sizes_for(entry.operation(), sizes_from(object.at("shape"))), object.at("values"),
            object.at("seed")};
  if (!object.at("stretched_to").is_null())
    test.stretched_to = sizes_for(entry.operation(), sizes_from(object.at("stretched_to")));
  return test;
}

Json metadata_of(const Session& session, const Reproduction& reproduction) {
  const Target& target = session.target();
  const TargetOptions& options = target.options;
  const RunOptions& run = session.options();
  Json prelude = Json::array();
  for (const Case& earlier : reproduction.prelude) prelude.push_back(json_of(earlier));
  return {
      {"check_version", kFormatVersion},
      {"target", target.file.empty() ? target.name
                                     : target.file.string() + (target.function.empty() ? "" : "::" + target.function)},
      {"device", name_of(target.device)},
      {"cflags", options.cflags},
      {"build_folder", options.build_folder.empty() ? fs::current_path() : options.build_folder},
      {"abi", options.abi},
      {"aiter", options.aiter},
      {"args", options.arguments},
      {"multiple_of", sizes_of(options.multiple_of)},
      {"at_most", sizes_of(options.at_most)},
      {"strict", run.strict},
      {"sanitize", run.sanitize},
      {"timeout", or_null(run.timeout_seconds)},
      {"step_limit", or_null(run.step_limit)},
      {"memory_limit", or_null(run.memory_limit)},
      {"bf16_partials", options.contract.bf16_partials},
      {"weight_layout", options.contract.weight_layout},
      {"property", name_of(reproduction.property)},
      {"case", json_of(reproduction.test)},
      {"prelude", prelude}};
}

void require_sound(const Case& test) {
  constexpr double kBytesPerOutput = 12;
  require_fit(test.entry.operation(), test.shape);
  require_memory_for(test.entry.operation(), test.shape, kBytesPerOutput);
  for (const auto& [name, held] : test.shape) {
    const std::size_t full = test.called_shape()[name];
    if (held == full || (held % 512 == 0 && full > held && full % 256 == 0 && full < (1 << 24))) continue;
    throw InputError(fmt::format("the saved inputs of {} cannot be stretched to {}", to_string(test.shape),
                                 to_string(test.called_shape())));
  }
}

SavedCase saved_from(const Json& metadata, const operations::StoredCase& stored) {
  SavedCase saved{.target = metadata.at("target"), .stored = stored};
  saved.target_options = {.device = find_device(metadata.at("device").get<std::string>()),
                          .cflags = metadata.at("cflags"),
                          .abi = metadata.at("abi"),
                          .aiter = metadata.at("aiter").get<std::string>(),
                          .arguments = metadata.value("args", Names()),
                          .multiple_of = sizes_from(metadata.value("multiple_of", Json::object())),
                          .at_most = sizes_from(metadata.value("at_most", Json::object())),
                          .contract = stored.operation->contract};
  saved.target_options.contract.weight_layout = metadata.at("weight_layout");
  saved.target_options.contract.bf16_partials = metadata.at("bf16_partials");
  if (const std::string folder = metadata.at("build_folder"); fs::is_directory(folder))
    saved.target_options.build_folder = folder;
  saved.run = {.sanitize = metadata.at("sanitize"),
               .strict = metadata.value("strict", false),
               .timeout_seconds = optional_at<double>(metadata, "timeout"),
               .step_limit = optional_at<std::uint64_t>(metadata, "step_limit"),
               .memory_limit = optional_at<std::uint64_t>(metadata, "memory_limit")};
  return saved;
}

[[noreturn]] void refuse_damaged(const fs::path& path, const std::exception& error) {
  throw InputError(fmt::format("the saved case {} is damaged: {}", path.string(), error.what()));
}

}  // namespace

fs::path save_case(const fs::path& parent, const Session& session, const Failure& failure) {
  constexpr std::size_t kLongestStem = 100;
  const Case& test = failure.reproduction->test;
  const std::string metadata = dumped<Json>(metadata_of(session, *failure.reproduction));
  const Contract& contract = test.entry.operation().contract;
  const std::string identity = dumped<Json>({metadata, contract.convention, contract.scale_layout, contract.a_format,
                                             contract.b_format, contract.output_type, contract.choices});
  const fs::path named = session.target().file.empty() ? fs::path(session.target().name) : session.target().file;
  fs::path folder =
      parent / fmt::format("{}-{}-{}-{}", named.stem().string().substr(0, kLongestStem), to_string(test.called_shape()),
                           test.values, operations::sha256(std::as_bytes(std::span(identity))).substr(0, 6));
  const bool has_own_output = failure.evidence && failure.reproduction->property == Property::agreement;
  operations::save_case(folder, test.entry->operation, *inputs_of(test), metadata,
                        has_own_output ? failure.evidence->outputs : std::vector<Output>());
  return folder;
}

SavedCase load_case(const fs::path& path) {
  const std::vector<operations::StoredCase> cases = operations::read_manifest(path);
  try {
    const Json metadata = Json::parse(cases.at(0).metadata_json);
    if (cases.size() != 1 || !metadata.contains("check_version"))
      throw InputError(path.string() +
                       " holds fixtures, not a saved case. Run a kernel on them with `check --fixtures`");
    if (const int version = metadata.at("check_version"); version > kFormatVersion) {
      throw InputError(fmt::format("{} is a saved case of version {}, and this mxverify reads versions up to {}",
                                   path.string(), version, kFormatVersion));
    }
    return saved_from(metadata, cases[0]);
  } catch (const Json::exception& error) {
    refuse_damaged(path, error);
  }
}

Reproduction reproduction_of(const SavedCase& saved, Session& session) {
  try {
    const Json metadata = Json::parse(saved.stored.metadata_json);
    const Case described = case_from(metadata.at("case"), session);
    Reproduction reproduction{case_of(described.entry, std::make_shared<const Inputs>(
                                                           load_inputs(saved.stored, described.entry.operation()))),
                              find_by_name(kAllProperties, metadata.at("property").get<std::string>(), "property",
                                           [](Property each) { return name_of(each); })};
    reproduction.test.stretched_to = described.stretched_to;
    require_sound(reproduction.test);
    for (const Json& earlier : metadata.at("prelude"))
      require_sound(reproduction.prelude.emplace_back(case_from(earlier, session)));
    return reproduction;
  } catch (const Json::exception& error) {
    refuse_damaged(saved.stored.file.parent_path(), error);
  }
}

}  // namespace mxv::check
