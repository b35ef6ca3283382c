#include "conformance/recording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "support/atomic_file.hpp"
#include "support/error.hpp"

namespace mxv::conformance {
namespace {

using nlohmann::json;

constexpr const char* kFormatName = "mxverify-conformance";
constexpr int kFormatVersion = 1;

Words read_words(const json& list) {
  const auto is_word = [](const json& word) { return word.is_number_unsigned() && word.get<uint64_t>() <= UINT32_MAX; };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_word)) {
    throw InputError("inputs and outputs must be lists of 32-bit words");
  }
  return list.get<Words>();
}

ProbeRun read_run(const json& stored) {
  const auto name = stored.at("name").get<std::string>();
  const auto probes = all_probes();
  const auto probe = std::ranges::find(probes, name, &Probe::name);
  if (probe == probes.end()) throw InputError(fmt::format("this mxverify has no probe named {}", json(name).dump()));
  ProbeRun run{&*probe, read_words(stored.at("inputs")), read_words(stored.at("outputs")), stored.value("refusal", "")};
  const std::size_t cases = run.inputs.size() / (kLanes * probe->input_words);
  const std::size_t outputs = run.refusal.empty() ? cases * kLanes * probe->output_words : 0;
  if (cases == 0 || run.inputs.size() != cases * kLanes * probe->input_words || run.outputs.size() != outputs) {
    throw InputError(fmt::format("{} has the wrong number of inputs or outputs", name));
  }
  return run;
}

Recording read_document(const json& document) {
  if (!document.is_object() || document.value("format", "") != kFormatName) {
    throw InputError("it was not written by `mxverify conformance`");
  }
  if (const int version = document.at("version"); version != kFormatVersion) {
    throw InputError(fmt::format("its version is {}, and this mxverify reads version {}", version, kFormatVersion));
  }
  Recording recording{document.at("device").get<std::string>(), document.at("emulated").get<bool>()};
  for (const json& stored : document.at("probes")) recording.runs.push_back(read_run(stored));
  return recording;
}

}  // namespace

void write_recording(const std::filesystem::path& file, const Recording& recording) {
  json probes = json::array();
  for (const ProbeRun& run : recording.runs) {
    probes.push_back({{"name", run.probe->name}, {"inputs", run.inputs}, {"outputs", run.outputs}});
    if (!run.refusal.empty()) probes.back()["refusal"] = run.refusal;
  }
  const json document = {{"format", kFormatName},
                         {"version", kFormatVersion},
                         {"device", recording.device},
                         {"emulated", recording.emulated},
                         {"probes", probes}};
  write_file_atomically(file, document.dump(-1, ' ', false, json::error_handler_t::replace) + "\n");
}

Recording read_recording(const std::filesystem::path& file) {
  try {
    std::ifstream stream(file);
    if (!stream || std::filesystem::is_directory(file)) throw InputError("it cannot be opened as a file");
    return read_document(json::parse(stream));
  } catch (const json::exception& error) {
    throw InputError(fmt::format("cannot read {}: {}", file.string(), error.what()));
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot read {}: {}", file.string(), error.what()));
  }
}

}  // namespace mxv::conformance
