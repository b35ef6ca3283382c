#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/tensor.hpp"

namespace mxv::io {

/// What is known of a tensor before its data is touched.
struct TensorEntry {
  std::string name;
  DType dtype = DType::other;
  Dims shape;
  std::string note;  ///< Anything unusual about how it is stored.
  std::function<Tensor()> load;
};

/// What raw bytes hold, since they do not say.
struct RawFormat {
  std::optional<DType> dtype;
  std::optional<Dims> shape;
};

/// The tensors of a safetensors, .npy, .npz, .pt, GGUF or raw file, or of a folder of safetensors shards.
struct TensorFile {
  std::filesystem::path path;
  std::string format;
  std::vector<TensorEntry> entries;
  std::vector<std::filesystem::path> files;  ///< Every file behind the entries.

  const TensorEntry* find(std::string_view name) const;
  /// Throws InputError, naming what the file does hold, if there is no such tensor.
  const TensorEntry& entry(std::string_view name) const;
  Tensor tensor(std::string_view name) const { return entry(name).load(); }
};

/// Knows a format by its content, and maps the file rather than reading it. Throws InputError for any fault in it.
TensorFile open_tensor_file(const std::filesystem::path& path, const RawFormat& raw = {});

using Metadata = std::map<std::string, std::string>;

/// Writes atomically: .npy (one tensor) or .npz if the name ends so, and otherwise safetensors.
void write_tensor_file(const std::filesystem::path& path, const std::vector<NamedTensor>& tensors,
                       const Metadata& metadata = {});

}  // namespace mxv::io
