#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "emulator/plain_formats.hpp"
#include "emulator/test_kernel.hpp"

namespace mxv::testing {
namespace {

using emulator::Row;

// A is in v10 and up, B in v18, the scales in v26 and v27, and C in v28.
constexpr unsigned kARow = 0;
constexpr unsigned kBRow = 8;
constexpr unsigned kScaleRow = 16;
constexpr unsigned kCRow = 18;
constexpr unsigned kInputRows = 34;

struct Mfma {
  unsigned size;
  unsigned depth;
  PlainFormat a;
  PlainFormat b;
  std::string mnemonic;
  std::string tail;

  unsigned results() const { return size * size / 64; }
  unsigned each() const { return size * depth / 64; }
  bool scaled() const { return !tail.empty(); }

  Snippet snippet() const {
    const auto last = [&](unsigned first, const PlainFormat& format) {
      return first + each() * format.width() / 32 - 1;
    };
    return {fmt::format("{} v[100:{}], v[10:{}], v[18:{}], v[28:{}]{}", mnemonic, 99 + results(), last(10, a),
                        last(18, b), 27 + results(), tail),
            kInputRows, results()};
  }

  /// The tables of the ISA guide's section 7.1.
  unsigned k_of(const PlainFormat& format, unsigned lane, unsigned t) const {
    if (format.width() == 8 && scaled()) return 16 * (lane / size) + t % 16 + depth / 2 * (t / 16);
    return each() * (lane / size) + t;
  }
  unsigned row_held(unsigned reg, unsigned lane) const {
    return size == 16 ? 4 * (lane / 16) + reg : 8 * (reg / 4) + 4 * (lane / 32) + reg % 4;
  }
};

/// A's scale is byte 1 and B's byte 2.
Mfma scaled_mfma(unsigned size, unsigned a, unsigned b) {
  constexpr std::array kFormats{kFp8, kBf8, kFp6, kBf6, kFp4};
  const unsigned depth = 2048 / size;
  return {size,
          depth,
          kFormats[a],
          kFormats[b],
          fmt::format("v_mfma_scale_f32_{0}x{0}x{1}_f8f6f4", size, depth),
          fmt::format(", v26, v27 op_sel:[1,0,0] op_sel_hi:[0,1,0] cbsz:{} blgp:{}", a, b)};
}

using Plain = std::vector<std::vector<long double>>;

/// Fills one operand's registers with random codes, and gives its values by row and k.
Plain fill_operand(const Mfma& mfma, bool is_b, unsigned spread, std::mt19937& random, std::vector<Row>& rows) {
  const PlainFormat& format = is_b ? mfma.b : mfma.a;
  Row& scales = rows[kScaleRow + (is_b ? 1 : 0)];
  const unsigned shift = is_b ? 16 : 8;
  scales = row_of([&](unsigned) { return (random() & ~(0xFFU << shift)) | (120 + random() % (spread + 1)) << shift; });
  // Few binades, so that the twin's sums are exact.
  const uint32_t binades = std::min(4U, 1U << format.exponent_bits) << format.mantissa_bits;
  const uint32_t lowest = format.exponent_bits > 3 ? format.sign() / 2 - binades / 2 : 0;
  Plain values(mfma.size, std::vector<long double>(mfma.depth));
  for (unsigned lane = 0; lane < 64; ++lane) {
    for (unsigned t = 0; t < mfma.each(); ++t) {
      const uint32_t code = (lowest + random() % binades) | (random() % 2 == 0 ? format.sign() : 0);
      for (int bit = 0; bit < format.width(); ++bit) {
        const unsigned at = t * format.width() + bit;
        rows[(is_b ? kBRow : kARow) + at / 32][lane] |= (code >> bit & 1) << at % 32;
      }
      const unsigned k = mfma.k_of(format, lane, t);
      const int scale =
          mfma.scaled() ? static_cast<int>(scales[lane % mfma.size + k / 32 * mfma.size] >> shift & 0xFF) : 127;
      values[lane % mfma.size][k] = std::ldexp(format.value(code), scale - 127);
    }
  }
  return values;
}

void expect_plain_product(const Mfma& mfma, unsigned spread) {
  std::mt19937 random(mfma.depth + spread);
  std::vector<Row> rows(kInputRows);
  const Plain a = fill_operand(mfma, false, spread, random, rows);
  const Plain b = fill_operand(mfma, true, spread, random, rows);
  std::vector<Row> expected(mfma.results());
  for (unsigned reg = 0; reg < mfma.results(); ++reg) {
    rows[kCRow + reg] = row_of([&](unsigned) { return bits(static_cast<float>(random() % 4096) / 64); });
    expected[reg] = row_of([&](unsigned lane) {
      long double sum = as_float(rows[kCRow + reg][lane]);
      for (unsigned k = 0; k < mfma.depth; ++k) sum += a[mfma.row_held(reg, lane)][k] * b[lane % mfma.size][k];
      return bits(static_cast<float>(sum));
    });
  }
  const Snippet snippet = mfma.snippet();
  on_each_cpu_path([&](std::string_view path) {
    EXPECT_TRUE(snippet(rows) == expected) << mfma.mnemonic << mfma.tail << ", spread " << spread << ", on " << path;
  });
}

TEST(Mfma, Fp4GivesTheExactSumRoundedOnceAtAnySpreadOfScales) {
  for (const unsigned size : {16, 32}) {
    for (const unsigned spread : {0, 1, 3, 4, 5, 22}) expect_plain_product(scaled_mfma(size, 4, 4), spread);
  }
}

TEST(Mfma, TheLargestCodesAtTheLargestOfCloseScalesDoNotOverflow) {
  // Lane 0 of each operand has the scale 1, and all others 8. A's codes are -6, and B's 6.
  std::vector<Row> rows(kInputRows);
  std::fill_n(&rows[kARow], 4, uniform(0xFFFFFFFF));
  std::fill_n(&rows[kBRow], 4, uniform(0x77777777));
  std::fill_n(&rows[kScaleRow], 2, row_of([](unsigned lane) { return (lane == 0 ? 127U : 130U) * 0x01010101; }));
  rows[kCRow][2] = 0xFFC12345;
  for (const unsigned size : {16, 32}) {
    const Snippet snippet = scaled_mfma(size, 4, 4).snippet();
    on_each_cpu_path([&](std::string_view path) {
      const std::vector<Row> results = snippet(rows);
      const auto blocks = static_cast<float>(size == 16 ? 4 : 2);
      EXPECT_EQ(as_float(results[0][0]), -36 * 32 * (1 + 64 * (blocks - 1))) << path;
      EXPECT_EQ(as_float(results[1][1]), -36 * 32 * 64 * blocks) << path;
      EXPECT_EQ(results[0][2], 0x7FC00000U) << path;
    });
  }
}

TEST(Mfma, FormatsMayDiffer) {
  for (const unsigned size : {16, 32}) {
    for (unsigned a = 0; a < 5; ++a) expect_plain_product(scaled_mfma(size, a, (a + 4) % 5), 6);
  }
}

TEST(Mfma, UnscaledFormsFollowTheGeneralLayout) {
  for (const PlainFormat& format : {kF16, kBf16}) {
    for (const auto& [size, depth] : {std::pair(16U, 32U), {32U, 16U}, {16U, 16U}, {32U, 8U}}) {
      expect_plain_product(
          {size, depth, format, format, fmt::format("v_mfma_f32_{0}x{0}x{1}_{2}", size, depth, format.name)}, 0);
    }
  }
  expect_plain_product({16, 32, kFp8, kBf8, "v_mfma_f32_16x16x32_fp8_bf8"}, 0);
}

// In a sum of doubles, the small product would lose its last bits once the gap passes 37.
TEST(Mfma, ASmallProductOutlivesLargeOnesThatCancel) {
  const Snippet snippet = Mfma{16, 32, kBf16, kBf16, "v_mfma_f32_16x16x32_bf16"}.snippet();
  const float full = 255.0F / 128;
  const auto pair = [](float low, float high) { return uniform(bits(low) >> 16 | bits(high)); };
  for (int gap = 0; gap <= 64; ++gap) {
    for (const int gap_in_a : {0, gap / 2, gap}) {
      std::vector<Row> rows(kInputRows);
      rows[kARow] = pair(full, std::ldexp(full, -gap_in_a));
      rows[kBRow] = pair(full, std::ldexp(full, gap_in_a - gap));
      rows[kARow + 1] = pair(-full, 0);
      rows[kBRow + 1] = pair(full, 0);
      const std::vector<Row> expected(4, uniform(bits(std::ldexp(4 * full * full, -gap))));
      on_each_cpu_path([&](std::string_view path) {
        EXPECT_TRUE(snippet(rows) == expected) << gap << " " << gap_in_a << " on " << path;
      });
    }
  }
}

TEST(Mfma, BytesAreSignedAndTheSumIsAnInteger) {
  const Words operands{0x7F7F7F7F, 0x7F7F7F7F, 0x7F7F7F7F, 0x7F7F7F7F, 0x80808080, 0x80808080, 0x80808080, 0x80808080};
  EXPECT_EQ(static_cast<int32_t>(compute("v_mfma_i32_16x16x64_i8 v[100:103], v[10:13], v[14:17], 5", operands)),
            5 - 64 * 127 * 128);
}

/// Output (0, 0) where every block of A and B is `codes` and block b has the given scale in both.
float one_output(uint32_t a_codes, std::array<uint32_t, 4> a_scales, uint32_t b_scale, float c) {
  static const Snippet snippet = scaled_mfma(16, 4, 4).snippet();
  std::vector<Row> rows(kInputRows);
  rows[kARow] = uniform(a_codes);
  rows[kBRow] = uniform(0x22222222);
  rows[kScaleRow] = row_of([&](unsigned lane) { return a_scales[lane / 16] << 8; });
  rows[kScaleRow + 1] = uniform(b_scale << 16);
  rows[kCRow] = uniform(bits(c));
  return as_float(snippet(rows)[0][0]);
}

TEST(Mfma, ScalesAddAsExponents) {
  EXPECT_EQ(one_output(2, {254, 254, 254, 254}, 0, 0), 4);
  EXPECT_EQ(one_output(0, {254, 254, 254, 254}, 254, 3), 3);
  EXPECT_EQ(one_output(2, {0, 0, 0, 0}, 110, 0), 0x1p-142F);
  EXPECT_TRUE(std::isnan(one_output(0, {127, 255, 127, 127}, 127, 0)));
}

TEST(Mfma, ATermTooSmallForADoubleStillBreaksATie) {
  EXPECT_EQ(one_output(2, {102, 102, 0, 0}, 127, 1), 1 + 0x1p-23F);
  EXPECT_EQ(one_output(2, {101, 101, 101, 101}, 127, 1), 1);
}

TEST(Mfma, IgnoresExecAndTheUnscaledFormMultipliesByOne) {
  const Words ones(8, 0x22222222);
  EXPECT_EQ(compute("s_mov_b64 exec, 0\n v_mfma_f32_16x16x128_f8f6f4 v[100:103], v[10:13], v[14:17], 1.0 cbsz:4 blgp:4",
                    ones),
            bits(129));
}

}  // namespace
}  // namespace mxv::testing
