#pragma once

#include <filesystem>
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
  std::string note;   ///< Anything unusual about how it is stored.
  Tensor data;        ///< Empty if the type is `other`.
  std::string fault;  ///< Why it cannot be read though the rest of the checkpoint can: its shard is missing, say.

  /// Throws InputError if the tensor cannot be read.
  const Tensor& load() const;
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
  std::vector<TensorEntry> entries;          ///< Sorted by name. A tensor stored alone may have an empty one.
  std::vector<std::filesystem::path> files;  ///< Every file behind the entries.
  std::vector<std::string> notes;

  const TensorEntry* find(std::string_view name) const;
  /// Throws InputError, naming what the file does hold, if there is no such tensor.
  const TensorEntry& entry(std::string_view name) const;
  Tensor tensor(std::string_view name) const { return entry(name).load(); }
  /// A few names for a message, those that contain `like` first.
  std::string some_names(std::string_view like = {}) const;
};

/// Knows a format by its content, and maps the file rather than reading it. Throws InputError for any fault in it.
TensorFile open_tensor_file(const std::filesystem::path& path, const RawFormat& raw = {});

/// The same for a file's content, in any format that says what it holds.
TensorFile read_tensor_file(const Source& content);

using Metadata = std::map<std::string, std::string>;

/// Writes atomically: .npy (one tensor) or .npz if the name ends so, and otherwise safetensors.
void write_tensor_file(const std::filesystem::path& path, const std::vector<NamedTensor>& tensors,
                       const Metadata& metadata = {});

}  // namespace mxv::io
