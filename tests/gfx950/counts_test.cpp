// The variants cannot be timed without an MI355X, so what they execute is counted instead.
#include <gtest/gtest.h>

#include "check/session.hpp"
#include "leaderboard/shapes.hpp"
#include "testing/testing.hpp"

namespace mxv::check {
namespace {

using fixtures::Shape;

constexpr auto kRankedShapes = std::span(leaderboard::kGemmShapes).last<6>();

std::vector<LaunchRecord> launches_of(Session& session, Shape shape) {
  const Outcome outcome = session.check({session.entry("mxv_gemm"), shape, "normal"});
  EXPECT_EQ(outcome.status, Outcome::Status::passed) << session.target().name << " at " << to_string(shape);
  EXPECT_FALSE(outcome.activity.launches.empty());
  return outcome.activity.launches;
}

uint64_t instructions_of(const std::vector<LaunchRecord>& launches) {
  uint64_t total = 0;
  for (const LaunchRecord& launch : launches) total += launch.instructions;
  return total;
}

TEST(Counts, NoVariantSpills) {
  for (const std::string& variant : built_in_variants(DeviceKind::emulator)) {
    Session session(prepare_target(variant, {.device = DeviceKind::emulator}));
    for (const LaunchRecord& launch : launches_of(session, {1, 16, 64})) {
      EXPECT_EQ(launch.spills + launch.scratch_bytes, 0U) << launch.kernel;
    }
  }
}

TEST(Counts, AutoHasAWorkgroupForEach32x128Tile) {
  Session session(prepare_target("auto", {.device = DeviceKind::emulator}), {.sanitize = false});
  for (const Shape shape : kRankedShapes) {
    const std::size_t tiles = (shape.m + 31) / 32 * ((shape.n + 127) / 128);
    std::size_t most = 0;
    for (const auto& launch : launches_of(session, shape)) most = std::max<std::size_t>(most, launch.workgroups);
    EXPECT_GE(most, tiles) << to_string(shape);
  }
  EXPECT_LE(instructions_of(launches_of(session, {256, 3072, 1536})), 750'000U);
}

TEST(Counts, AutoExecutesNoMoreThanALeaderboardEntry) {
  MXV_SKIP_WITHOUT_SHARED_DIR();
  const TargetOptions its_flags = {DeviceKind::emulator,
                                   "-std=gnu++23 -O3 -ffast-math -funroll-loops "
                                   "-mllvm=--amdgpu-kernarg-preload-count=16"};
  Session entry(prepare_target(testing::shared_dir() / "submissions" / "741515.hip", its_flags), {.sanitize = false});
  Session ours(prepare_target("auto", {.device = DeviceKind::emulator}), {.sanitize = false});
  for (const Shape shape : kRankedShapes) {
    EXPECT_LE(instructions_of(launches_of(ours, shape)), instructions_of(launches_of(entry, shape)))
        << to_string(shape);
  }
}

}  // namespace
}  // namespace mxv::check
