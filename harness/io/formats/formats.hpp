#pragma once

#include <string>
#include <vector>

#include "io/tensor_file.hpp"

// One reader for each format. None touches a tensor's data, and each throws InputError for any fault in its input.

namespace mxv::io {

using Entries = std::vector<TensorEntry>;

Entries read_safetensors(const Source& file);
Entries read_gguf(const Source& file);
/// The header is taken from `head`, which starts as `file` does.
TensorEntry read_npy(const Source& head, const Source& file, const std::string& name);

struct ZipMember {
  std::string name;
  Source content;    ///< The first read of any part checks the whole against its checksum.
  Source unchecked;  ///< The same bytes, for listing a file without reading all of it.
};

std::vector<ZipMember> read_zip(const Source& file);
Entries read_npz(const std::vector<ZipMember>& members);
bool is_torch_archive(const std::vector<ZipMember>& members);
Entries read_torch_archive(const std::vector<ZipMember>& members);

/// The shards that an index names, or with no index, every safetensors file of the folder.
TensorFile open_checkpoint(const std::filesystem::path& folder_or_index);

/// Reads the shape and dtype that aiter's tensor_dump writes beside a .bin file.
RawFormat parse_dump_meta(std::string_view text);

/// A file's content in pieces, so that the data need not be copied.
using Pieces = std::vector<Bytes>;

Pieces encode_safetensors(const std::vector<NamedTensor>& tensors, const Metadata& metadata);
Pieces encode_npy(const Tensor& tensor);
Pieces encode_zip(const std::vector<std::pair<std::string, Pieces>>& members);

inline TensorEntry entry_of(std::string name, Tensor tensor, std::string note = {}) {
  return {std::move(name), tensor.dtype(), tensor.shape(), std::move(note), std::move(tensor)};
}

inline Bytes bytes_of(std::string_view text) {
  const auto bytes = std::as_bytes(std::span(text));
  return Bytes::owning({bytes.begin(), bytes.end()});
}

}  // namespace mxv::io
