#include "cli/parsing/arguments.hpp"

#include <gtest/gtest.h>

#include "sample_report.hpp"
#include "support/error.hpp"

namespace mxv::cli {
namespace {

TEST(Arguments, TimesAndSizesTakeUnits) {
  EXPECT_EQ(parse_seconds("90"), 90);
  EXPECT_EQ(parse_seconds("10m"), 600);
  EXPECT_EQ(parse_seconds("1.5h"), 5400);
  EXPECT_EQ(parse_bytes("2G"), 2ULL << 30);
  for (const char* bad : {"", "m", "0", "-1", "nan", "inf", "3 weeks"})
    EXPECT_THROW(parse_seconds(bad), InputError) << bad;
}

TEST(Arguments, ValuesAreKeptInOrderAndOnce) {
  const auto parse_values = [](const Names& asked) { return values_for(check::gemm_entry().operation(), asked); };
  EXPECT_EQ(parse_values({"ties", "normal", "ties"}), (Names{"ties", "normal"}));
  EXPECT_EQ(parse_values({"all"}).size(), 10U);
  EXPECT_EQ(parse_values({"default", "huge"}).size(), 9U);
}

TEST(Arguments, AShardIsTwoCounts) {
  EXPECT_EQ(parse_shard("2/8").index, 2U);
  for (const char* bad : {"2", "2/", "-1/8", "1/2/3"}) EXPECT_THROW(parse_shard(bad), InputError) << bad;
}

}  // namespace
}  // namespace mxv::cli
