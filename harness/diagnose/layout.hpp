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

/// Finds how `actual` was made from the row-major `expected`. `actual_shape` only helps to word the answer.
LayoutDiagnosis diagnose_layout(std::span<const std::uint8_t> expected, reference::Extent extent,
                                std::span<const std::uint8_t> actual, std::span<const std::size_t> actual_shape = {});

struct Probe {
  std::string name;
  reference::Matrix<std::uint8_t> bytes;  ///< (experts * rows) x columns.
};

/// Inputs for a shuffle under study. `probe` holds a hash of each byte's index, which is all that `diagnose_layout`
/// needs. `index0`, `index1`, ... hold the bytes of the flat index plus 1, lowest first, for reading a map off
/// directly.
std::vector<Probe> layout_probe(reference::Extent extent);

}  // namespace mxv::diagnose
