#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "io/context.hpp"
#include "io/formats/formats.hpp"
#include "io/json.hpp"

namespace mxv::io {
namespace {

namespace fs = std::filesystem;

/// Hidden files are left out: macOS keeps a "._" twin beside each file that it copies.
std::vector<fs::path> files_ending_in(const fs::path& folder, std::string_view ending) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    if (name.ends_with(ending) && !name.starts_with('.')) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

TensorFile read_shard(const fs::path& shard) {
  return about(printable_name(shard.filename().string()), [&] { return read_tensor_file(Source::of_file(shard)); });
}

/// A shard that is missing or damaged spoils only its own tensors, since people often fetch just the one they need.
void add_shard(const fs::path& shard, const std::vector<std::string>& names, TensorFile& checkpoint) {
  checkpoint.files.push_back(shard);
  std::map<std::string, TensorEntry> held;
  std::string fault =
      fmt::format("the index puts it in {}, which does not hold it", printable_name(shard.filename().string()));
  try {
    for (const TensorEntry& entry : read_shard(shard).entries) held.emplace(entry.name, entry);
  } catch (const InputError& error) {
    fault = error.what();
  }
  for (const std::string& name : names) {
    const auto found = held.find(name);
    checkpoint.entries.push_back(found != held.end() ? found->second : TensorEntry{.name = name, .fault = fault});
  }
}

TensorFile read_index(const fs::path& index) {
  const nlohmann::json text = parse_json_object(Source::of_file(index));
  const nlohmann::json& weight_map = member(text, "weight_map");
  std::map<fs::path, std::vector<std::string>> names_by_shard;
  for (const auto& item : weight_map.items()) {
    const fs::path shard = string_member(weight_map, item.key());
    if (shard.is_absolute() || std::find(shard.begin(), shard.end(), "..") != shard.end()) {
      throw InputError(fmt::format("the shard '{}' lies outside the folder", printable_name(shard.string())));
    }
    names_by_shard[shard.lexically_normal()].push_back(item.key());
  }
  TensorFile checkpoint{.files = {index}};
  for (const auto& [shard, names] : names_by_shard) add_shard(index.parent_path() / shard, names, checkpoint);
  return checkpoint;
}

TensorFile read_folder(const fs::path& folder) {
  std::vector<fs::path> indexes = files_ending_in(folder, ".safetensors.index.json");
  TensorFile checkpoint{.files = files_ending_in(folder, ".safetensors")};
  if (indexes.empty() && checkpoint.files.empty()) indexes = files_ending_in(folder, ".index.json");
  if (indexes.size() > 1) throw InputError("it holds more than one index; name the .index.json file itself");
  if (!indexes.empty())
    return about(printable_name(indexes[0].filename().string()), [&] { return read_index(indexes[0]); });
  if (checkpoint.files.empty()) throw InputError("the folder holds no .safetensors file and no index");
  std::set<std::string> names;
  for (const fs::path& shard : checkpoint.files) {
    for (const TensorEntry& entry : read_shard(shard).entries) {
      if (!names.insert(entry.name).second) {
        throw InputError(
            fmt::format("more than one of its files holds '{}'; name the file itself", printable_name(entry.name)));
      }
      checkpoint.entries.push_back(entry);
    }
  }
  return checkpoint;
}

bool written_by_faulty_compressed_tensors(const fs::path& config_file) {
  try {
    const nlohmann::json config = parse_json_object(Source::of_file(config_file));
    const nlohmann::json& quantization = member(config, "quantization_config");
    return string_member(quantization, "format").starts_with("mxfp4") &&
           string_member(quantization, "version") == "0.13.0";
  } catch (const InputError&) {
    return false;  // No tensor depends on the configuration, so it may be absent or odd.
  }
}

}  // namespace

TensorFile open_checkpoint(const fs::path& folder_or_index) {
  const bool is_folder = fs::is_directory(folder_or_index);
  TensorFile checkpoint = is_folder ? read_folder(folder_or_index) : read_index(folder_or_index);
  checkpoint.format = "checkpoint";
  if (written_by_faulty_compressed_tensors((is_folder ? folder_or_index : folder_or_index.parent_path()) /
                                           "config.json")) {
    checkpoint.notes.emplace_back(
        "compressed-tensors 0.13.0 wrote scale bytes 2 too low, so these weights may decode 4 times too small");
  }
  return checkpoint;
}

}  // namespace mxv::io
