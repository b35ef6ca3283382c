#pragma once

#include <array>

#include "fixtures/problem.hpp"

namespace mxv::leaderboard {

/// The shapes of GPU MODE's amd-mxfp4-mm task. The last six are ranked by speed.
// clang-format off
inline constexpr std::array<fixtures::Shape, 10> kGemmShapes{{
    {8, 2112, 7168}, {16, 3072, 1536}, {64, 3072, 1536}, {256, 2880, 512},
    {4, 2880, 512}, {16, 2112, 7168}, {32, 4096, 512}, {32, 2880, 512}, {64, 7168, 2048}, {256, 3072, 1536}}};
// clang-format on

}  // namespace mxv::leaderboard
