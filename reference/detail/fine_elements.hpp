#pragma once

#include <optional>

#include "reference/detail/split_rows.hpp"

// By the Cauchy-Schwarz inequality, a run of products of coarse elements adds up exactly in float. Where nearly all
// elements are coarse, two GEMMs in float and a few further terms do the work of two in double.

namespace mxv::reference::detail {

/// The fine elements of an operand, over 2^most, row by row and run by run.
struct FineElements {
  struct Element {
    std::uint32_t place;  ///< In its run.
    float value;
  };
  struct Row {
    std::vector<Element> elements;
    std::vector<std::uint32_t> starts{0};  ///< Of each run, and then the end.
  };

  /// None if they are too many for this to pay. `x.widest` must be 126 or less.
  static std::optional<FineElements> of(const SplitRows& x);

  std::vector<Row> rows;
};

/// Adds the terms that have a fine factor to what `add_products` gave for the coarse elements.
void add_fine_products(const SplitRows& a, const FineElements& fine_a, const SplitRows& b, const FineElements& fine_b,
                       Patch patch, Matrix<double>& sums, Matrix<double>& magnitudes);

}  // namespace mxv::reference::detail
