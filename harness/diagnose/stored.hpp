#pragma once

#include <cstdint>
#include <vector>

#include "reference/layout.hpp"
#include "reference/quantize.hpp"

namespace mxv::diagnose {

/// A matrix of an MX format as it lay in memory. The padding belongs to it, since a faulty kernel may read that.
struct StoredMatrix {
  std::size_t rows = 0;
  std::size_t k = 0;
  std::vector<std::uint8_t> data;
  std::vector<std::uint8_t> scale;
  const reference::Layout* data_layout = &reference::find_layout(reference::kRowMajor);
  const reference::Layout* scale_layout = &reference::find_layout(reference::kRowMajor);
  const reference::ElementFormat* format = &reference::kMxfp4;

  reference::Extent data_extent() const { return {rows, format->bytes_for(k)}; }
  reference::Extent scale_extent() const { return {rows, k / reference::kBlockSize}; }

  /// Row-major and unpadded. Throws InputError if a size does not suit its layout.
  reference::Quantized plain() const;
};

/// Lays `plain` out, with `pad_byte` in the padding of its scales.
StoredMatrix store(reference::QuantizedView plain, const reference::Layout& data_layout,
                   const reference::Layout& scale_layout, std::uint8_t pad_byte = 0);

}  // namespace mxv::diagnose
