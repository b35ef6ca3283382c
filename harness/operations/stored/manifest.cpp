#include "operations/stored/manifest.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "io/context.hpp"
#include "io/json.hpp"

namespace mxv::operations {
namespace {

using io::member;
using io::size_member;
using io::string_member;
using nlohmann::json;

constexpr std::string_view kFormat = "mxverify-fixtures";

/// Version 1 holds only the GEMM of MXFP4 by MXFP4, to bf16, with every layout of its inputs.
bool is_version_one(const StoredCase& stored) {
  const Operation& operation = *stored.operation;
  const auto has = [&](const char* name) { return operation.operand(name) != nullptr; };
  return operation.name == "gemm" && operation.contract.has_default_formats() && has("b_shuffle") &&
         has("b_scale_sh") && !has("bias") && stored.recipe.sizes["batch"] == 0 && has("b") == stored.generated;
}

json encode_case(const StoredCase& stored, bool version_one) {
  const Recipe& recipe = stored.recipe;
  const Contract& contract = stored.operation->contract;
  const auto [m, n, k] = recipe.sizes.mnk();
  json fields{{"name", stored.name},
              {"file", stored.file.filename().string()},
              {"sha256", stored.sha256},
              {"generated", stored.generated},
              {"shape", {m, n, k}},
              {"values", recipe.values},
              {"seed", recipe.seed},
              {"convention", contract.convention},
              {"scale_layout", contract.scale_layout},
              {"weight_layout", contract.weight_layout},
              {"pad_byte", recipe.pad_byte}};
  if (!stored.metadata_json.empty()) fields["metadata"] = json::parse(stored.metadata_json);
  if (version_one) return fields;
  fields.update({{"operation", stored.operation->name},
                 {"forms", stored.operation->forms},
                 {"a_format", contract.a_format},
                 {"b_format", contract.b_format},
                 {"output_type", contract.output_type},
                 {"choices", contract.choices},
                 {"bf16_partials", contract.bf16_partials}});
  for (const auto& [name, size] : recipe.sizes) fields["sizes"][name] = size;
  return fields;
}

/// Names become paths, so they must stay inside the folder.
const std::string& file_name_member(const json& fields, const std::string& key) {
  const std::string& name = string_member(fields, key);
  if (name.empty() || name.starts_with('.') || name.find('/') != std::string::npos ||
      io::printable_name(name) != name) {
    throw InputError(fmt::format("\"{}\" must be a plain file name", key));
  }
  return name;
}

/// Adds what version 1 took for granted.
json upgraded(json fields) {
  const auto shape = io::sizes_member(fields, "shape");
  if (shape.size() != 3) throw InputError("\"shape\" must be [m, n, k]");
  const Contract usual;
  Names forms = find_definition("gemm").fixture_forms;
  if (member(fields, "generated") != true) std::erase(forms, "b");
  fields.update({{"operation", "gemm"},
                 {"forms", forms},
                 {"a_format", usual.a_format},
                 {"b_format", usual.b_format},
                 {"output_type", usual.output_type},
                 {"choices", json::object()},
                 {"bf16_partials", 0U},
                 {"sizes", {{"m", shape[0]}, {"n", shape[1]}, {"k", shape[2]}}}});
  return fields;
}

StoredCase parse_case(const json& fields) {
  constexpr std::size_t kMostLength = std::size_t{1} << 24;
  if (size_member(fields, "pad_byte") > UINT8_MAX) throw InputError("\"pad_byte\" must be at most 255");
  if (!member(fields, "generated").is_boolean()) throw InputError("\"generated\" must be true or false");
  const Contract contract{std::string(reference::find_convention(string_member(fields, "convention")).name),
                          string_member(fields, "scale_layout"),
                          string_member(fields, "weight_layout"),
                          static_cast<unsigned>(size_member(fields, "bf16_partials")),
                          string_member(fields, "a_format"),
                          string_member(fields, "b_format"),
                          string_member(fields, "output_type"),
                          member(fields, "choices")};
  const auto operation = make_operation(string_member(fields, "operation"), contract, member(fields, "forms"));
  Recipe recipe{{},
                values_for(*operation, {string_member(fields, "values")}).front(),
                size_member(fields, "seed"),
                static_cast<std::uint8_t>(size_member(fields, "pad_byte"))};
  for (const Axis& axis : operation->axes) {
    const std::size_t size = size_member(member(fields, "sizes"), axis.name);
    if (size == 0 || size > kMostLength) throw InputError(fmt::format("its {} must lie between 1 and 2^24", axis.name));
    recipe.sizes = recipe.sizes.with(axis.name, size);
  }
  require_fit(*operation, recipe.sizes);
  return {operation,
          recipe,
          file_name_member(fields, "name"),
          file_name_member(fields, "file"),
          string_member(fields, "sha256"),
          member(fields, "generated").get<bool>(),
          fields.value("metadata", json()).dump()};
}

}  // namespace

std::string encode_manifest(const std::vector<StoredCase>& cases) {
  const bool version_one = std::ranges::all_of(cases, is_version_one);
  json list = json::array();
  for (const StoredCase& stored : cases) list.push_back(encode_case(stored, version_one));
  return json{{"format", kFormat}, {"version", version_one ? 1 : kFixtureVersion}, {"cases", list}}.dump(1) + "\n";
}

std::vector<StoredCase> parse_manifest(const io::Source& text) {
  const json manifest = io::parse_json_object(text);
  if (manifest.value("format", json()) != kFormat) throw InputError("it is not a manifest of mxverify's fixtures");
  const std::size_t version = size_member(manifest, "version");
  if (version == 0 || version > kFixtureVersion)
    throw InputError(
        fmt::format("it has version {}, and this mxverify reads versions up to {}", version, kFixtureVersion));
  const json& list = member(manifest, "cases");
  if (!list.is_array() || list.empty()) throw InputError("it lists no case");
  std::vector<StoredCase> cases;
  for (const json& fields : list) {
    cases.push_back(io::about(fmt::format("case {}", cases.size()), [&] {
      try {
        return parse_case(version == 1 ? upgraded(fields) : fields);
      } catch (const json::exception& error) {
        throw InputError(error.what());
      }
    }));
  }
  return cases;
}

}  // namespace mxv::operations
