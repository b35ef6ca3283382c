#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "diagnose/diagnosis.hpp"
#include "reference/layout.hpp"

namespace mxv::diagnose {

struct LayoutDiagnosis : Diagnosis {
  /// For a layout that has no name: the PyTorch expression that makes `actual` of `x`, if only one fits.
  std::string expression;
  /// The values are too alike to settle the layout; those of `layout_probe` would.
  bool needs_probe = false;
};

/// Finds how `actual` was made from the row-major `expected`. `extent` and `actual_shape` count elements of
/// `element_size` bytes, and the latter may be empty.
LayoutDiagnosis diagnose_layout(std::span<const std::uint8_t> expected, reference::Extent extent,
                                std::span<const std::uint8_t> actual, std::span<const std::size_t> actual_shape = {},
                                std::size_t element_size = 1);

/// For a diagnosis that found no cause: looks for `actual` in any place of `whole`, of which the expected tensor was
/// one expert or some rows.
void search_other_parts(std::span<const std::uint8_t> whole, reference::Extent extent,
                        std::span<const std::uint8_t> actual, std::span<const std::size_t> actual_shape,
                        std::size_t element_size, LayoutDiagnosis& diagnosis);

struct LayoutProbe {
  std::string name;
  reference::Matrix<std::uint8_t> bytes;  ///< (experts * rows) x columns.
};

/// Inputs for a shuffle under study. `probe` holds a hash of each byte's index, which is all that `diagnose_layout`
/// needs. `index0`, `index1`, ... hold the bytes of the flat index plus 1, lowest first, for reading a map off
/// directly.
std::vector<LayoutProbe> layout_probe(reference::Extent extent);

}  // namespace mxv::diagnose
