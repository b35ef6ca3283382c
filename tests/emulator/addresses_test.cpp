#include "emulator/addresses.hpp"

#include <gtest/gtest.h>

#include "emulator/test_kernel.hpp"

namespace mxv::emulator {
namespace {

using testing::row_of;

constexpr uint64_t kFourGib = uint64_t{1} << 32;

TEST(Addresses, OneLaneAtAnEdgeDecidesWhetherAllFit) {
  constexpr unsigned kSize = 16;
  std::size_t fitting = 0;
  for (const uint64_t limit : {uint64_t{0}, uint64_t{15}, uint64_t{4096}, kFourGib - 1, kFourGib + 64, 3 * kFourGib}) {
    for (const uint64_t base : {uint64_t{0}, uint64_t{8}, 0 - uint64_t{8}, 0 - kFourGib / 2, 1 - kFourGib, 0 - kFourGib,
                                2 * kFourGib, limit - kSize, limit}) {
      for (const uint64_t target : {0 - uint64_t{1}, uint64_t{0}, limit - kSize, limit - kSize + 1, base, base - 1}) {
        for (const unsigned odd : {0, 17, 47, 63}) {
          const uint32_t usual = static_cast<int64_t>(base) < 0 ? static_cast<uint32_t>(0 - base) : 0;
          const Row row =
              row_of([&](unsigned lane) { return lane == odd ? static_cast<uint32_t>(target - base) : usual; });
          const Addresses offsets{base, &row};
          const LaneMask just_odd = LaneMask{1} << odd;
          for (const LaneMask lanes : {kAllLanes, just_odd, ~just_odd}) {
            bool expected = true;
            for_each_bit(lanes, [&](unsigned lane) { expected &= __uint128_t{offsets[lane]} + kSize <= limit; });
            ASSERT_EQ(all_fit(offsets, lanes, kSize, limit), expected)
                << "limit " << limit << ", base " << base << ", lane " << odd << " at " << offsets[odd];
            fitting += expected ? 1 : 0;
          }
        }
      }
    }
  }
  EXPECT_GT(fitting, 500);
}

TEST(Addresses, ARampHasNoGapAndDoesNotWrap) {
  EXPECT_TRUE(is_ramp(row_of([](unsigned lane) { return 100 + 8 * lane; }), 8));
  EXPECT_FALSE(is_ramp(row_of([](unsigned lane) { return 100 + 8 * lane + (lane == 30 ? 8 : 0); }), 8));
  EXPECT_FALSE(is_ramp(row_of([](unsigned lane) { return 8 * lane - 8; }), 8));
}

TEST(Addresses, TheHullLeavesOutInactiveLanes) {
  const Row row = row_of([](unsigned lane) { return 1000 - lane; });
  const Hull hull = hull_of({5, &row}, 0xFF00);
  EXPECT_EQ(hull.lowest, 990);
  EXPECT_EQ(hull.highest, 997);
}

}  // namespace
}  // namespace mxv::emulator
