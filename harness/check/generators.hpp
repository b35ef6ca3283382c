#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "check/case.hpp"

// The checker's use of rapidcheck. Each function depends on its arguments alone.

namespace mxv::check {

/// Sizes up to each axis's `largest_random[level]`. Half of them lie on or next to a tile's edge.
std::vector<Sizes> random_shapes(std::size_t count, std::span<const operations::Axis> axes, std::size_t level,
                                 std::uint64_t seed);

Names random_values(std::size_t count, const Names& choices, std::uint64_t seed);

/// A case that `still_fails`, as `failing` does, while none of its simpler neighbours does.
Case shrink(const Case& failing, const std::function<bool(const Case&)>& still_fails);

}  // namespace mxv::check
