#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "check/shape_space.hpp"

// Which cases a suite runs. A plan depends on the seed and on probes alone, so every shard makes the same one.

namespace mxv::check {

/// Every class of values on every shape.
std::vector<Case> plan_named(const Entry& entry, std::span<const Sizes> shapes, std::span<const std::string> values,
                             std::uint64_t seed);

/// The first class on every shape of a long table, and the others on its smallest few.
std::vector<Case> plan_table(const Entry& entry, std::span<const Sizes> shapes, std::span<const std::string> values,
                             std::uint64_t seed);

/// Shapes round the edges of tiles on each of the kernel's routes, and each class of values on a few of them.
std::vector<Case> plan_generated(ShapeSpace& space, Suite suite, const Names& values, std::uint64_t seed);

/// One seed would give every case the same first rows, and hide what is left over from an earlier call.
std::vector<Case> with_distinct_seeds(std::vector<Case> cases);

}  // namespace mxv::check
