#pragma once

#include <optional>
#include <span>

#include "diagnose/detail/description.hpp"
#include "reference/layout.hpp"

namespace mxv::diagnose {

/// A row-major tensor of elements of any size.
struct Elements {
  std::span<const std::uint8_t> bytes;
  reference::Extent extent;

  std::size_t element_size() const { return bytes.size() / extent.size(); }
  std::size_t row_bytes() const { return extent.cols * element_size(); }
};

/// Says which rows and columns of `whole` `part` holds, if it is such a rectangle, followed by any rows of one repeated
/// byte, and too varied to be found by chance.
std::optional<Description> find_window(Elements whole, Elements part);

/// The first rows of the runs of `rows` rows in `whole` that hold the bytes of `part` in some order, 0 and 255 aside.
/// At most a few, since they are only candidates.
std::vector<std::size_t> rows_with_same_bytes(Elements whole, std::size_t rows, std::span<const std::uint8_t> part);

/// Such as "it holds rows 512 to 1023 of expert 3".
Description describe_window(reference::Extent whole, std::size_t first_row, std::size_t rows, std::size_t first_col,
                            std::size_t cols);

}  // namespace mxv::diagnose
