#include <fmt/core.h>
#include <gtest/gtest.h>

#include <limits>

#include "emulator/plain_formats.hpp"
#include "emulator/test_kernel.hpp"

namespace mxv::testing {
namespace {

using emulator::Row;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kQuietNan = std::numeric_limits<float>::quiet_NaN();

uint32_t to_fp4(float low, float high, float scale) {
  static const Snippet narrow("v_mov_b32 v100, 0\n v_cvt_scalef32_pk_fp4_f32 v100, v10, v11, v12", 3, 1);
  return narrow({uniform(bits(low)), uniform(bits(high)), uniform(bits(scale))})[0][0];
}

// The values that composable_kernel's, SGLang's, HIP's and rocjitsu's tests expect of the hardware.

TEST(Fp4Witness, NarrowingDividesByTheScale) {
  EXPECT_EQ(to_fp4(1, -4, 2), 0xC1);
  EXPECT_EQ(to_fp4(24, 20, 4), 0x67);
  EXPECT_EQ(compute("v_mov_b32 v100, 0\n v_cvt_scalef32_sr_pk_fp4_f32 v100, v[10:11], v12, v13",
                    {bits(1), bits(-4), 12345, bits(2)}),
            0xC1);
}

TEST(Fp4Witness, NanInfinityAndOverflowGiveSix) {
  EXPECT_EQ(to_fp4(kQuietNan, 0, 4), 0x07);
  EXPECT_EQ(to_fp4(kInfinity, 0, 2), 0x07);
  EXPECT_EQ(to_fp4(256, -256, 0.5), 0xF7);
  EXPECT_EQ(to_fp4(kQuietNan, kInfinity, 1), 0x77);
}

TEST(Fp4Witness, TiesGoToTheEvenCode) {
  const std::vector<std::pair<float, uint32_t>> cases{{0.25, 0}, {0.75, 2}, {1.25, 2}, {1.75, 4}, {2.5, 4},
                                                      {3.5, 6},  {4.5, 6},  {5, 6},    {5.5, 7}};
  for (const float scale : {0.125F, 1.0F, 16.0F}) {
    for (const auto& [value, code] : cases)
      EXPECT_EQ(to_fp4(value * scale, -value * scale, scale), code * 17 + 0x80) << value;
  }
}

TEST(Fp4Witness, TheFirstValueGoesToTheLowNibble) {
  constexpr std::array<float, 8> kValues{0, 0.5, 1, 1.5, 2, 3, 4, 6};
  for (uint32_t both = 0; both < 64; ++both)
    EXPECT_EQ(to_fp4(kValues[both % 8], kValues[both / 8], 1), both % 8 + both / 8 * 16);
}

TEST(Fp4Witness, WideningMultipliesEveryCodeByEveryScale) {
  const Snippet widen("v_cvt_scalef32_pk_f32_fp4 v[100:101], v10, v11", 2, 2);
  const Row codes = row_of([](unsigned lane) { return lane % 16 | (15 - lane % 16) << 4; });
  for (uint32_t first = 0; first < 256; first += 4) {
    // The sign and the mantissa of a scale are ignored.
    const auto result = widen({codes, row_of([&](unsigned lane) { return (first + lane / 16) << 23 | 0x80400000; })});
    for (unsigned lane = 0; lane < 64; ++lane) {
      const int field = static_cast<int>(first + lane / 16);
      for (const unsigned half : {0, 1}) {
        const auto expected = static_cast<float>(std::ldexp(kFp4.value(codes[lane] >> 4 * half & 15), field - 127));
        EXPECT_TRUE(field == 255 ? std::isnan(as_float(result[half][lane])) : result[half][lane] == bits(expected))
            << field;
      }
    }
  }
}

TEST(Fp4, OpSelPicksOneByteAndKeepsTheOthers) {
  const auto into = [](const char* select) {
    return compute(fmt::format("v_mov_b32 v100, v12\n v_cvt_scalef32_pk_fp4_bf16 v100, v10, v11 op_sel:{}", select),
                   {0x40C03F00, bits(1), 0xAABBCCDD});
  };
  EXPECT_EQ(into("[0,0,0,0]"), 0xAABBCC71);
  EXPECT_EQ(into("[0,0,1,0]"), 0xAABB71DD);
  EXPECT_EQ(into("[0,0,0,1]"), 0xAA71CCDD);
  EXPECT_EQ(into("[0,0,1,1]"), 0x71BBCCDD);
  EXPECT_EQ(compute("v_cvt_scalef32_pk_bf16_fp4 v100, v10, v11 op_sel:[0,1,0]", {0x00710000, bits(2)}), 0x41403F80);
}

TEST(Fp4, NarrowsEveryFiniteBf16AsThePlainTwinDoes) {
  const auto kernel = assemble(R"(
    s_load_dword s10, s[4:5], 0
    v_lshl_add_u32 v2, s2, 6, v0
    v_lshl_or_b32 v3, v2, 16, v2
    v_xor_b32 v3, 0x80000000, v3
    v_mov_b32 v4, 0
    s_waitcnt lgkmcnt(0)
    v_cvt_scalef32_pk_fp4_bf16 v4, v3, s10
    v_lshlrev_b32 v2, 2, v2
    global_store_dword v2, v4, s[6:7])");
  constexpr uint32_t kFinite = 0x7F80;
  for (const int field : {0, 2, 3, 127, 251, 254}) {
    Words expected(kFinite);
    for (uint32_t code = 0; code < kFinite; ++code)
      expected[code] = kFp4.nearest(std::ldexp(kBf16.value(code), 127 - field)) * 17 + 0x80;
    on_each_cpu_path([&](std::string_view path) {
      const Scene scene{
          .input = {static_cast<uint32_t>(field) << 23}, .output_words = kFinite, .workgroups = kFinite / 64};
      EXPECT_TRUE(run_kernel(kernel, scene).output == expected) << "scale field " << field << " on " << path;
    });
  }
}

TEST(Fp4, NarrowsEveryBf16AtEveryScaleAsItDoesTheSameFloat) {
  const auto kernel = assemble(R"(
    v_lshl_add_u32 v2, s2, 6, v0
    v_lshlrev_b32 v3, 16, v2
    v_xor_b32 v4, 0x9c350000, v3
    v_or_b32 v5, v4, v2
    v_mov_b32 v6, 0
    s_mov_b32 s10, 0x1234
  next_scale:
    v_mov_b32 v7, v5
    v_mov_b32 v8, v5
    v_cvt_scalef32_pk_fp4_bf16 v7, v5, s10 op_sel:[0,0,0,1]
    v_cvt_scalef32_pk_fp4_f32 v8, v3, v4, s10 op_sel:[0,0,0,1]
    v_cmp_eq_u32 vcc, v7, v8
    v_addc_co_u32 v6, vcc, 0, v6, vcc
    s_add_i32 s10, s10, 0x800000
    s_cbranch_scc0 next_scale
    v_lshlrev_b32 v2, 2, v2
    global_store_dword v2, v6, s[6:7])");
  on_each_cpu_path([&](std::string_view path) {
    const Scene scene{.output_words = 1 << 16, .workgroups = 1 << 10, .settings = {.sanitize = false}};
    EXPECT_TRUE(run_kernel(kernel, scene).output == Words(1 << 16, 256)) << path;
  });
}

/// Each code, the midpoint to the next, and the floats on either side of that.
std::vector<float> rounding_probes(const PlainFormat& format) {
  std::vector<float> probes;
  for (uint32_t code = 0; code < format.largest; ++code) {
    const auto middle = static_cast<float>((format.value(code) + format.value(code + 1)) / 2);
    probes.insert(probes.end(), {static_cast<float>(format.value(code)), middle, -std::nextafter(middle, 0.0F),
                                 std::nextafter(middle, kInfinity)});
  }
  probes.resize((probes.size() / 64 + 1) * 64, static_cast<float>(format.value(format.largest)));
  return probes;
}

TEST(Fp8, RoundsToNearestEvenAndWidensBack) {
  for (const PlainFormat& format : {kFp8, kBf8}) {
    const Snippet both(fmt::format(R"(
      v_mov_b32 v100, 0
      v_cvt_pk_{0}_f32 v100, v10, v10
      v_mul_f32 v11, 4.0, v10
      v_cvt_scalef32_pk_{0}_f32 v100, v11, v11, 4.0 op_sel:[0,0,0,1]
      v_cvt_f32_{0}_sdwa v101, v100 src0_sel:BYTE_1
      v_cvt_scalef32_f32_{0} v102, v100, 2.0 op_sel:[1,1,0])",
                                   format.name),
                       1, 3);
    const std::vector<float> probes = rounding_probes(format);
    for (std::size_t first = 0; first < probes.size(); first += 64) {
      const auto result = both({row_of([&](unsigned lane) { return bits(probes[first + lane]); })});
      for (unsigned lane = 0; lane < 64; ++lane) {
        const uint32_t code = format.nearest(probes[first + lane]);
        EXPECT_EQ(result[0][lane], code * 0x01010101) << format.name << " " << probes[first + lane];
        EXPECT_EQ(as_float(result[1][lane]), format.value(code));
        EXPECT_EQ(as_float(result[2][lane]), 2 * format.value(code));
      }
    }
  }
}

TEST(Fp8, OverflowSaturatesOnlyUnderFp16Ovfl) {
  const std::string narrow = "v_cvt_pk_fp8_f32 v100, v10, v11\n v_cvt_pk_bf8_f32 v100, v10, v11 op_sel:[0,0,1]";
  EXPECT_EQ(compute(narrow, {bits(1e6), bits(-kInfinity)}), 0xFC7CFF7F);
  EXPECT_EQ(compute("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 1\n" + narrow, {bits(1e6), bits(-kInfinity)}),
            0xFB7BFE7E);
}

TEST(Fp6, InterleavesTwoTuplesAndWidensBack) {
  for (const PlainFormat& format : {kFp6, kBf6}) {
    const Snippet both(fmt::format("v_cvt_scalef32_2xpk16_{0}_f32 v[50:55], v[10:25], v[26:41], 1.0\n"
                                   "v_cvt_scalef32_pk32_f32_{0} v[100:131], v[50:55], 0.5",
                                   format.name),
                       32, 32);
    const std::vector<float> probes = rounding_probes(format);
    std::vector<Row> inputs(32);
    for (std::size_t row = 0; row < 32; ++row)
      inputs[row] = row_of([&](unsigned lane) { return bits(probes[(lane * 2 + row * 5) % probes.size()]); });
    const auto result = both(inputs);
    for (unsigned index = 0; index < 32 * 64; ++index) {
      const unsigned row = index / 64;
      const float input = as_float(inputs[row / 2 + row % 2 * 16][index % 64]);
      ASSERT_EQ(as_float(result[row][index % 64]), format.value(format.nearest(input)) / 2)
          << format.name << " " << input;
    }
  }
}

}  // namespace
}  // namespace mxv::testing
