#include "diagnose/pictures.hpp"

#include <gmock/gmock.h>

#include <functional>

#include "diagnose/damage.hpp"
#include "diagnose/detail/scatter.hpp"
#include "support/error.hpp"

namespace mxv::diagnose {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

ErrorMap damaged(std::size_t rows, std::size_t cols, const std::function<bool(std::size_t, std::size_t)>& hit,
                 Cell state = Cell::wrong) {
  ErrorMap map(rows, cols);
  for (std::size_t at = 0; at < map.size(); ++at) map.data()[at] = hit(at / cols, at % cols) ? state : Cell::right;
  return map;
}

bool by_chance(std::size_t row, std::size_t col, std::size_t percent) { return mixed(row << 20, col) % 100 < percent; }

TEST(Damage, IsDescribedByItsShape) {
  const auto describe = [](const std::function<bool(std::size_t, std::size_t)>& hit) {
    return describe_damage(damaged(80, 200, hit));
  };
  EXPECT_EQ(describe([](auto, auto) { return false; }), "");
  EXPECT_EQ(describe([](auto row, auto col) { return row >= 32 && by_chance(row, col, 85); }), "from row 32 on");
  EXPECT_EQ(describe([](auto, auto col) { return col >= 192; }), "from column 192 on (the last, partial tile of 16)");
  EXPECT_EQ(describe([](auto, auto col) { return col % 2 == 1; }), "in every second column, from column 1");
  EXPECT_EQ(describe([](auto row, auto) { return row % 32 >= 16; }), "in rows 16 to 31 of every 32");
  EXPECT_EQ(describe([](auto row, auto col) { return row < 16 && col / 32 == 1; }),
            "in rows 0 to 15 and in columns 32 to 63");
  EXPECT_EQ(describe([](auto row, auto col) { return row == 3 && col == 17; }), "at row 3, column 17");
}

TEST(Damage, ScatteredErrorsMakeNoPattern) {
  EXPECT_EQ(describe_damage(damaged(4, 2880, [](auto row, auto col) { return by_chance(row, col, 40); })),
            "spread over the whole matrix");
}

TEST(Damage, SaysHowTheOutputsAreWrong) {
  EXPECT_EQ(describe_damage(damaged(
                16, 64, [](auto row, auto) { return row == 5; }, Cell::unwritten)),
            "in row 5; all of them are unwritten");
}

TEST(Damage, OneWrongElementShowsInALargeMap) {
  const ErrorMap map = damaged(256, 3072, [](auto row, auto col) { return row == 255 && col == 64; });
  const std::string picture = draw_damage(map, {});
  EXPECT_THAT(picture, HasSubstr("    240 .-......"));
  EXPECT_THAT(picture, Not(HasSubstr("\x1b")));
  EXPECT_THAT(draw_damage(map, Palette(true)), HasSubstr("\x1b[33m-"));
}

TEST(Pictures, ALayoutShowsOffsetsAndMemoryOrder) {
  const std::string picture = draw_layout({reference::find_layout("aiter_e8m0_shuffle"), {33, 6}}, {});
  EXPECT_THAT(picture, ContainsRegex("\n +16 +1 +65 +129 +193 +3 +67 +\\(131\\) +\\(195\\)\n"));
  EXPECT_THAT(picture, ContainsRegex("\n +32 +256 "));
  EXPECT_THAT(picture, ContainsRegex(" 0: +0,0 +16,0 +0,4 +16,4 +1,0 "));
}

TEST(Pictures, EveryLayoutHasASizeToBeDrawnAt) {
  for (const reference::Layout& layout : reference::layouts()) {
    EXPECT_THAT(draw_layout({layout, picture_extent(layout)}, {}), HasSubstr("0,0")) << layout.name;
  }
}

// The figures are those of the CDNA4 ISA guide, sections 7.1.4 and 7.1.5.1.
TEST(Pictures, AnMfmaShowsItsLanesAndRegisters) {
  const std::string fp4 = draw_mfma("v_mfma_scale_f32_32x32x64_f8f6f4", "fp4", {});
  EXPECT_THAT(fp4, ContainsRegex("32-63 +k 32-39 +k 40-47 +k 48-55 +k 56-63 +k 32-63\n"));
  EXPECT_THAT(fp4, ContainsRegex("32-63 +4 +5 +6 +7 +12 +13 +14 +15 +20 "));
  const std::string fp8 = draw_mfma("16x16x128", "fp8", {});
  EXPECT_THAT(fp8, ContainsRegex("16-31 +k 16-19 +k 20-23 +k 24-27 +k 28-31 +k 80-83 .* k 32-63\n"));
  EXPECT_THAT(fp8, ContainsRegex("48-63 +12 +13 +14 +15\n"));
}

TEST(Pictures, OtherInstructionsAreRefused) {
  EXPECT_FALSE(is_mfma_name("v_mfma_i32_16x16x32_i8"));
  EXPECT_FALSE(is_mfma_name("aiter_weight_16x16"));
  EXPECT_THROW(draw_mfma("4x4x4", "fp4", {}), InputError);
  EXPECT_THROW(draw_mfma("32x32x64", "int4", {}), InputError);
}

}  // namespace
}  // namespace mxv::diagnose
