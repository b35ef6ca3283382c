#include "reference/layout.hpp"

#include <gtest/gtest.h>

#include "support/error.hpp"

namespace mxv::reference {
namespace {

TEST(Layout, TheLeaderboardsLayoutsFollowTheirFormulas) {
  const LayoutMap scales(find_layout("aiter_e8m0_shuffle"), {300, 9});
  const LayoutMap weights(find_layout("aiter_weight_16x16"), {304, 96});
  EXPECT_EQ(scales.padded(), (Extent{512, 16}));
  for (std::size_t r = 0; r < 300; ++r) {
    for (std::size_t c = 0; c < 9; ++c) {
      ASSERT_EQ(scales.offset_of({r, c}),
                r / 32 * 32 * 16 + c / 8 * 256 + c % 4 * 64 + r % 16 * 4 + c / 4 % 2 * 2 + r / 16 % 2);
      ASSERT_EQ(weights.offset_of({r, c * 11}), r / 16 * 16 * 96 + c * 11 / 16 * 256 + r % 16 * 16 + c * 11 % 16);
    }
  }
  EXPECT_EQ(LayoutMap(find_layout("aiter_e8m0_shuffle"), {33, 2}).offset_of({32, 0}), 256);
}

TEST(Layout, EveryViewOfEveryLayoutAgrees) {
  for (const Layout& layout : layouts()) {
    SCOPED_TRACE(layout.name);
    const Extent extent{layout.rows.padded ? 37 : 3 * layout.rows.multiple,
                        layout.cols.padded ? 9 : 2 * layout.cols.multiple, 2};
    const LayoutMap map(layout, extent);
    Matrix<std::uint8_t> plain(extent.experts * extent.rows, extent.cols);
    for (std::size_t i = 0; i < plain.size(); ++i) plain.data()[i] = i % 251;
    const Matrix<std::uint8_t> stored = map.forward(plain.flat(), 255);
    EXPECT_TRUE(map.inverse(stored.flat()) == plain);
    const auto sources = map.source_indices();
    const auto mask = map.padding_mask();
    for (std::size_t offset = 0; offset < map.size(); ++offset) {
      const Position at = map.position_at(offset);
      const std::int64_t source =
          map.is_padding(at) ? -1
                             : static_cast<std::int64_t>((at.expert * extent.rows + at.row) * extent.cols + at.col);
      ASSERT_EQ(map.offset_of(at), offset);
      ASSERT_EQ(sources[offset], source);
      ASSERT_EQ(mask[offset], source < 0);
      ASSERT_EQ(stored.data()[offset], source < 0 ? 255 : source % 251);
    }
    if (const auto told = padded_extent_of(layout, map.stored_shape(true))) {
      EXPECT_EQ(told->size(), map.size());
      EXPECT_EQ(told->cols, map.padded().cols);
    } else {
      EXPECT_EQ(layout.stored, StoredShape::flat);
    }
  }
}

TEST(Layout, PrintsItselfInPyTorch) {
  const LayoutMap map(find_layout("aiter_e8m0_shuffle"), {33, 14});
  EXPECT_EQ(map.torch_forward(),
            "torch.nn.functional.pad(x, (0, 2, 0, 223), value=0).reshape(8, 2, 16, 2, 2, 4)"
            ".permute(0, 3, 5, 2, 4, 1).contiguous().view(256, 16)");
  EXPECT_EQ(map.torch_inverse("s"),
            "s.reshape(8, 2, 4, 16, 2, 2).permute(0, 5, 3, 1, 4, 2).reshape(256, 16)"
            "[..., :33, :14].contiguous()");
}

TEST(Layout, AnUnnamedOneWorksAndAMalformedOneIsRefused) {
  Layout transposed{.order = {1, 0}};
  const std::array<std::uint8_t, 6> plain{0, 1, 2, 3, 4, 5};
  EXPECT_TRUE(std::ranges::equal(LayoutMap(transposed, {2, 3}).forward(plain).flat(), std::array{0, 3, 1, 4, 2, 5}));
  transposed.order = {1, 1};
  EXPECT_THROW(LayoutMap(transposed, {2, 3}), InputError);
}

TEST(Layout, RefusesWhatDoesNotFit) {
  const Layout& weights = find_layout("aiter_weight_16x16");
  EXPECT_FALSE(fits(weights, {24, 32}));
  EXPECT_THROW(LayoutMap(weights, {24, 32}), InputError);
  EXPECT_THROW(LayoutMap(weights, {1ULL << 40, 1ULL << 40}), InputError);
  EXPECT_THROW(from_layout(weights, std::vector<std::uint8_t>(511), {16, 32}), InputError);
  EXPECT_THROW(LayoutMap(weights, {16, 32}).position_at(512), InputError);
  EXPECT_THROW(find_layout("aiter_weight_16x16", LayoutRole::scale), InputError);
}

TEST(Layouts, ThoseOfGfx1250PutEachByteWhereAiterDoes) {
  constexpr std::size_t kRows = 64, kCols = 32;
  const auto expect = [&](const char* name, std::size_t tile_rows, std::size_t tile_cols, bool gate_up) {
    const LayoutMap map(find_layout(name), {kRows, kCols});
    for (std::size_t row = 0; row < kRows; ++row) {
      const std::size_t r = gate_up ? row % (kRows / 2) * 2 + row / (kRows / 2) : row;
      for (std::size_t col = 0; col < kCols; ++col) {
        const std::size_t tile = r / tile_rows * (kCols / tile_cols) + col / tile_cols;
        ASSERT_EQ(map.offset_of({row, col}), (tile * tile_rows + r % tile_rows) * tile_cols + col % tile_cols) << name;
      }
    }
    EXPECT_EQ(padded_extent_of(map.layout(), map.stored_shape(false)), map.padded()) << name;
  };
  expect("aiter_gfx1250_n32k4", 32, 4, false);
  expect("aiter_gfx1250_n32k4_gate_up", 32, 4, true);
  expect("aiter_gfx1250_n16k4", 16, 4, false);
  expect("aiter_gfx1250_n32k8", 32, 8, false);
  expect("aiter_gfx1250_weight_gate_up", 16, 16, true);
}

}  // namespace
}  // namespace mxv::reference
