#include "operations/trace/pattern.hpp"

#include <gmock/gmock.h>

#include "findings/slice.hpp"

namespace mxv::operations::trace {
namespace {

using ::testing::HasSubstr;

std::string pattern_of(std::int64_t (*used_for)(std::int64_t)) {
  std::map<std::int64_t, std::int64_t> used;
  for (std::int64_t needed = 0; needed < 16; ++needed) used[needed] = used_for(needed);
  return name_index_pattern(used, "block");
}

TEST(TracePattern, NamesTheRuleBehindWrongIndices) {
  using Index = std::int64_t;
  EXPECT_THAT(pattern_of([](Index i) { return (i + 1) % 16; }), HasSubstr("always the next block"));
  EXPECT_THAT(pattern_of([](Index) -> Index { return 0; }), HasSubstr("K never advances"));
  EXPECT_THAT(pattern_of([](Index i) { return i % 4; }), HasSubstr("after 4 blocks"));
  EXPECT_THAT(pattern_of([](Index i) { return i ^ 2; }), HasSubstr("Bit 1 "));
  EXPECT_THAT(pattern_of([](Index i) { return (i & 10) | (i & 1) << 2 | (i & 4) >> 2; }), HasSubstr("Bits 0 and 2 "));
  EXPECT_EQ(pattern_of([](Index i) { return i * 7 % 16; }), "");
  EXPECT_EQ(pattern_of([](Index i) { return i; }), "");
}

TEST(TracePattern, NamesLanesOnlyIfTheySetTheWrongValuesApart) {
  EXPECT_THAT(name_lane_pattern(0xFFFF0000, 0xFFFF), HasSubstr("lanes 16 to 31 is wrong"));
  EXPECT_EQ(name_lane_pattern(0xFFFF0000, 0x1FFFF), "");
}

TEST(Slice, SurvivesItsTextAndRefusesANodeThatRefersAhead) {
  const Slice slice{
      {{"kernel", 16, Slice::Step::load, {{"a.hip", 7}}}},
      {{.kind = Slice::Kind::input, .input = 2, .offset = -8, .bits = ~0U}, {.children = {0}, .value = -1.5F}}};
  const Slice again = slice_from_json_text(to_json_text(slice));
  ASSERT_EQ(again.nodes.size(), 2);
  EXPECT_EQ(again.nodes[0].offset, -8);
  EXPECT_EQ(again.nodes[1].value, -1.5F);
  EXPECT_EQ(again.sites[0].lines, slice.sites[0].lines);
  EXPECT_NE(slice_from_json_text(to_json_text({slice.sites, {{.children = {0}}}})).failure, "");
}

}  // namespace
}  // namespace mxv::operations::trace
