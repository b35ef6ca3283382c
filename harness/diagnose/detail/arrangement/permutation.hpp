#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "reference/layout.hpp"

namespace mxv::diagnose {

/// Pad, reshape, permute.
struct Permutation {
  reference::Extent logical;
  reference::Extent padded;
  std::vector<std::size_t> dims;
  std::vector<std::size_t> order;

  /// The flat index in the unpadded source of stored byte `index`, or -1 for padding.
  std::int64_t source_of(std::size_t index) const;
  /// In PyTorch, from a tensor `x` to one of `result_shape`.
  std::string expression(std::span<const std::size_t> result_shape, std::string_view tensor = "x") const;
};

struct PermutationSearch {
  std::vector<Permutation> found;  ///< Up to two that differ in where some byte goes.
  /// The search ended early, or what it found could be chance: the values are too alike.
  bool undecided = false;
};

/// Finds the permutations that turn the row-major `source`, padded with anything, into `stored`. Experts are taken as
/// an outermost axis.
PermutationSearch infer_permutation(std::span<const std::uint8_t> source, reference::Extent extent,
                                    std::span<const std::uint8_t> stored);

}  // namespace mxv::diagnose
