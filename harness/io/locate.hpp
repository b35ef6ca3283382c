#pragma once

#include <string>

#include "io/operands.hpp"

namespace mxv::io {

/// The file that a FILE:NAME names, opened, and the NAME, which may be empty.
struct Location {
  TensorFile file;
  std::string name;

  /// The tensor called NAME; with no NAME, the only one, or else the one called `usual_name`.
  const TensorEntry& entry(std::string_view usual_name) const;
  Origin origin() const { return {file.files, file.notes}; }
};

/// Paths and names may both hold colons: the longest prefix that exists is the path.
Location locate(const std::string& text, const RawFormat& raw = {});

/// The same tensor as u8. Throws InputError unless its elements are single bytes, or `told` says to take them so.
Tensor as_bytes(const Tensor& tensor, std::optional<DType> told = {});

/// The last two axes are the rows and columns, and the others the experts.
reference::Extent extent_of(const Dims& shape);

/// Throws InputError unless `shape` has an expert axis that holds `expert`.
void require_expert(const Dims& shape, std::size_t expert);

/// The expert and the rows that `spec` asks for.
Tensor sliced(Tensor tensor, const TensorSpec& spec);

/// The whole blocks along K that `spec` asks for, of a tensor whose last axis has `per_block` entries for each.
Tensor sliced_along_k(const Tensor& tensor, const TensorSpec& spec, std::size_t per_block);

template <class T>
Bytes bytes_holding(reference::Matrix<T> matrix) {
  const auto owner = std::make_shared<const reference::Matrix<T>>(std::move(matrix));
  return {std::as_bytes(owner->flat()), owner};
}

}  // namespace mxv::io
