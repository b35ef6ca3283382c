#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "check/shape_space.hpp"

// Which cases a suite runs. A plan depends on the seed and on probes alone, so every shard makes the same one.

namespace mxv::check {

enum class Suite { quick, leaderboard, deep };

/// Every class of values on every shape.
std::vector<Case> plan_named(Entry entry, std::span<const Shape> shapes, std::span<const ValueClass> values,
                             std::uint64_t seed);

/// The first class on every shape of a long table, and the others on its smallest few.
std::vector<Case> plan_table(Entry entry, std::span<const Shape> shapes, std::span<const ValueClass> values,
                             std::uint64_t seed);

/// Shapes round the edges of tiles on each of the kernel's routes, and each class of values on a few of them.
std::vector<Case> plan_generated(ShapeSpace& space, Suite suite, std::span<const ValueClass> values,
                                 std::uint64_t seed);

/// The ten shapes, and a few more that the task allows: each new shape may cost a submission a compilation.
std::vector<Case> plan_submission(Suite suite, std::span<const ValueClass> values, std::uint64_t seed);

}  // namespace mxv::check
