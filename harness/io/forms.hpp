#pragma once

#include <optional>
#include <string>

#include "io/tensor_file.hpp"
#include "reference/element_format.hpp"

// The names and shapes under which checkpoints keep an MX matrix.

namespace mxv::io {

/// The codes of a layer, where `layer` is their name without the form's ending.
const TensorEntry* find_layer(const TensorFile& file, const std::string& layer);

struct Scales {
  const TensorEntry* entry;
  std::string_view form;
};

/// The scales that lie beside `codes` under one of the usual names.
std::optional<Scales> find_scales(const TensorFile& file, const TensorEntry& codes);

/// Why `codes` is NVFP4 and not MXFP4, if it is. `scales` may come from another file, or be null.
std::optional<std::string> nvfp4_evidence(const TensorFile& file, const TensorEntry& codes, const TensorEntry* scales);

/// The format of `codes`: the one that their type names, or else `declared`, or else MXFP4. Throws InputError if the
/// two disagree, or the type is a foreign one.
const reference::ElementFormat& format_of(const TensorEntry& codes, const reference::ElementFormat* declared);

/// Folds a last axis of one block's 16 bytes into the axis before it.
Tensor with_blocks_joined(const Tensor& codes);

/// The same, if `name` and the shape are those of gpt-oss's codes. Any other tensor stays as it is.
Tensor with_whole_rows(std::string_view name, const Tensor& bytes);

/// How each entry is understood, in a few words.
std::vector<std::string> describe_entries(const TensorFile& file);

}  // namespace mxv::io
