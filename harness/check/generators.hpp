#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "check/case.hpp"

// The checker's use of rapidcheck. Each function depends on its arguments alone.

namespace mxv::check {

/// Legal shapes no larger than `largest`. Half of the sizes lie on or next to a tile's edge.
std::vector<Shape> random_shapes(std::size_t count, Shape largest, std::uint64_t seed);

std::vector<ValueClass> random_values(std::size_t count, std::span<const ValueClass> choices, std::uint64_t seed);

/// A case that `still_fails`, as `failing` does, while none of its simpler neighbours does.
Case shrink(const Case& failing, const std::function<bool(const Case&)>& still_fails);

}  // namespace mxv::check
