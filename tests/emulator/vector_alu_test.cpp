// Modifiers and corner cases that compiled C++ seldom reaches. tests/witness covers what it does.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "emulator/plain_formats.hpp"
#include "emulator/test_kernel.hpp"

namespace mxv::testing {
namespace {

using emulator::Row;

struct Literal {
  const char* name;
  const char* code;
  Words inputs;
  uint32_t expected;
};

class VectorAlu : public ::testing::TestWithParam<Literal> {};

TEST_P(VectorAlu, GivesTheGuidesValue) {
  const Snippet snippet(GetParam().code, GetParam().inputs.size(), 1);
  std::vector<Row> rows;
  for (const uint32_t value : GetParam().inputs) rows.push_back(uniform(value));
  on_each_cpu_path([&](std::string_view path) { EXPECT_EQ(snippet(rows)[0][0], GetParam().expected) << path; });
}

std::vector<Literal> literals() {
  return {
      {"AbsThenNeg", "v_add_f32_e64 v100, -|v10|, neg(1.0)", {bits(-2)}, bits(-3)},
      {"ClampFloat", "v_add_f32_e64 v100, v10, v10 clamp", {bits(0.75)}, bits(1)},
      {"ClampInteger", "v_sub_u32_e64 v100, v10, v11 clamp", {3, 5}, 0},
      {"IeeeModeIgnoresOmod", "v_add_f32_e64 v100, v10, v10 mul:2", {bits(1)}, bits(2)},
      {"OmodWhereResultsFlush",
       "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 10), 0\n v_add_f32_e64 v100, v10, v10 mul:4",
       {bits(1)},
       bits(8)},
      {"DenormalsAreKept", "v_add_f32 v100, v10, v10", {1}, 2},
      {"ModeFlushesInputs",
       "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 2\n v_mul_f32 v100, v10, v11",
       {1, bits(0x1p100)},
       0},
      {"ModeFlushesResults",
       "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 1\n v_mul_f32 v100, 0.5, v10",
       {0x00800000},
       0},
      {"ModeRoundsUp",
       "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1\n v_add_f32 v100, 1.0, v10",
       {bits(0x1p-40)},
       0x3F800001},
      {"SdwaSignExtendsAndPreserves",
       "v_mov_b32 v100, v11\n v_mov_b32_sdwa v100, sext(v10) dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_1",
       {0x8000, 0x12345678},
       0xFF805678},
      {"SdwaPadsAHalf",
       "v_max_f16_sdwa v100, v10, v10 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:WORD_0 src1_sel:WORD_1",
       {0x40003C00},
       0x4000},
      {"OpSelPlacesAHalf",
       "v_mov_b32 v100, v10\n v_fma_f16 v100, v10, v10, v10 op_sel:[1,1,0,1]",
       {0x40003C00},
       0x45003C00},
      {"PackedSelectsAndNegates",
       "v_pk_add_f16 v100, v10, v10 op_sel:[1,0] op_sel_hi:[0,1] neg_hi:[0,1]",
       {0x40003C00},
       0xBC004200},
      {"QuietNanLosesToMax", "v_pk_max_f16 v100, v10, v11", {0x7E000001, 0x3C007E00}, 0x3C000001},
      {"SignallingNanWinsMax", "v_max_f16 v100, v10, v11", {0x7C01, 0x3C00}, 0x7E01},
      {"AnyNanWinsMaximum3", "v_pk_maximum3_f16 v100, v10, v11, v11", {0x00017E00, 0x00023C00}, 0x00027E00},
      {"TheFirstNanWinsMaximum3", "v_maximum3_f32 v100, v10, v11, v12", {1, 0xFF800002, 0x7F800001}, 0xFFC00002},
      {"Maximum3OfNegatives", "v_maximum3_f32 v100, v10, v11, v12", {bits(-3), bits(-1), bits(-2)}, bits(-1)},
      {"Minimum3OfZeros", "v_pk_minimum3_f16 v100, v10, v11, v12", {0x3C000000, 0xBC008000, 0xC0000000}, 0xC0008000},
      {"Maximum3OfMagnitudes", "v_pk_maximum3_f16 v100, v10, v11, v12", {0x00017C00, 0x00033C00, 0x00020000}, 0x37C00},
      {"TheLeastNanLosesToMax3", "v_max3_f32 v100, v10, v11, v12", {0x7F800001, bits(2), bits(1)}, bits(1)},
      {"PlusZeroBeatsMinusZero", "v_max_f32 v100, v10, v11", {0, 0x80000000}, 0},
      {"Bf16TiesToEven", "v_cvt_pk_bf16_f32 v100, v10, v11", {0x3F808000, 0x3F818000}, 0x3F823F80},
      {"TruthTableIsIndexedByABC", "v_bitop3_b32 v100, v10, v11, v12 bitop3:0xca", {0xF0, 0xCC, 0xAA}, 0xCA},
      {"PermSelectsBytesSignsAndConstants",
       "v_perm_b32 v100, v10, v11, v12",
       {0x11223344, 0x80667788, 0x0D0C0904},
       0xFF00FF44},
      {"LogIsExactOnPowersOfTwo", "v_log_f32 v100, v10", {bits(0x1p-100)}, bits(-100)},
      {"LogOfZero", "v_log_f32 v100, 0", {}, 0xFF800000},
      {"ExpFlushesDenormals", "v_exp_f32 v100, v10", {bits(-127)}, 0},
      {"GprIndexingMovesASource",
       "s_set_gpr_idx_on 2, gpr_idx(SRC0)\n v_mov_b32 v100, v10\n s_set_gpr_idx_off",
       {7, 8, 9},
       9},
      {"AgprsAreRegistersOfTheirOwn",
       "v_accvgpr_write_b32 a10, v11\n v_accvgpr_read_b32 v100, a10\n v_add_u32 v100, v100, v10",
       {1, 2},
       3},
      {"InactiveLanesKeepTheirValue", "v_mov_b32 v100, 5\n s_mov_b64 exec, 2\n v_mov_b32 v100, 6", {}, 5},
      {"InactiveLanesCompareFalse",
       "s_mov_b64 exec, 6\n v_cmp_eq_u32 vcc, v0, v0\n s_mov_b64 exec, -1\n v_mov_b32 v100, vcc_lo",
       {},
       6},
  };
}

INSTANTIATE_TEST_SUITE_P(, VectorAlu, ::testing::ValuesIn(literals()),
                         [](const auto& test) { return test.param.name; });

/// The lane that each lane ends up with the value of, or 99 if it keeps its own.
Row lanes_after(const std::string& code) { return Snippet("v_mov_b32 v100, 99\n" + code, 0, 1)({})[0]; }

TEST(Maximum, OneNegativeLaneLeavesTheOthersAsTheyWere) {
  const auto magnitudes = [](uint32_t seed) {
    return row_of([=](unsigned lane) { return (lane + 1) * seed & 0x3FFF3FFF; });
  };
  for (const char* code : {"v_max_f32 v100, v10, v11", "v_max3_f32 v100, v10, v11, v12", "v_pk_max_f16 v100, v10, v11",
                           "v_maximum3_f32 v100, v10, v11, v12", "v_pk_maximum3_f16 v100, v10, v11, v12"}) {
    const Snippet snippet(code, 3, 1);
    on_each_cpu_path([&](std::string_view path) {
      std::vector<Row> rows{magnitudes(0x9E3779B1), magnitudes(0x85EBCA6B), magnitudes(0xC2B2AE35)};
      rows[0][63] = 0;
      const Row of_magnitudes = snippet(rows)[0];
      rows[0][63] = 0xBF80BC00;
      EXPECT_EQ(snippet(rows)[0], of_magnitudes) << code << " on " << path;
    });
  }
}

// Each of these has a quick way for the usual operands, which one odd lane rules out.
TEST(Shortcuts, OneOddLaneLeavesTheOthersAsTheyWere) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  const auto floats = [&] {
    return row_of([&](unsigned) { return (random() & 0x807FFFFF) | static_cast<uint32_t>(88 + random() % 79) << 23; });
  };
  const std::string keep_vcc = "\n v_cndmask_b32 v101, 0, 1, vcc";
  for (const std::string& code : {"v_div_scale_f32 v100, vcc, v10, v11, v12" + keep_vcc,
                                  "s_mov_b64 vcc, 0\n v_div_fixup_f32 v100, v10, v11, v12" + keep_vcc,
                                  "v_cmp_eq_u32 vcc, 0, v12\n v_div_fmas_f32 v100, v10, v11, v12" + keep_vcc,
                                  "s_mov_b64 vcc, 0\n v_perm_b32 v100, v10, v11, v12" + keep_vcc}) {
    const Snippet snippet(code, 3, 2);
    std::vector<Row> inputs{floats(), floats(),
                            code.find("perm") != std::string::npos ? uniform(0x070C0204) : floats()};
    std::vector<Row> usual = snippet(inputs);
    inputs[2][63] = 0;
    const std::vector<Row> odd = snippet(inputs);
    EXPECT_NE(usual, odd) << code;
    for (std::size_t row = 0; row < usual.size(); ++row) usual[row][63] = odd[row][63];
    EXPECT_EQ(usual, odd) << code;
  }
}

TEST(Transcendentals, ExponentialsAndLogarithmsAreTheCLibrarysRoundedOnce) {
  constexpr unsigned kRows = 24;
  std::string code;
  for (unsigned row = 0; row < kRows; ++row) {
    code += "v_exp_f32 v" + std::to_string(100 + row) + ", v" + std::to_string(10 + row) + "\n";
    code += "v_log_f32 v" + std::to_string(100 + kRows + row) + ", v" + std::to_string(10 + row) + "\n";
  }
  const Snippet snippet(code, kRows, 2 * kRows);
  const auto flushed = [](float value) { return std::isnormal(value) || !std::isfinite(value) ? value : 0 * value; };
  const auto same = [](uint32_t got, float wanted) {
    return std::isnan(wanted) ? std::isnan(std::bit_cast<float>(got)) : got == bits(wanted);
  };
  const Words special{0,          bits(-0.0F), 1,          bits(1),    bits(1) - 1, bits(128),
                      bits(-126), bits(-127),  0x7F7FFFFF, 0x7F800000, 0xFF800000,  0x7FC00000};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  on_each_cpu_path([&](std::string_view path) {
    for (int round = 0; round < 20; ++round) {
      std::vector<Row> inputs{row_of([&](unsigned lane) { return special[lane % special.size()]; })};
      while (inputs.size() < kRows)
        inputs.push_back(
            row_of([&](unsigned lane) { return lane % 2 == 0 ? random() : bits(0.01F) + random() % (14 << 23); }));
      const std::vector<Row> results = snippet(inputs);
      for (unsigned at = 0; at < kRows * 64; ++at) {
        const double a = flushed(std::bit_cast<float>(inputs[at / 64][at % 64]));
        ASSERT_TRUE(same(results[at / 64][at % 64], flushed(static_cast<float>(std::exp2(a))))) << path << " " << a;
        ASSERT_TRUE(same(results[kRows + at / 64][at % 64], static_cast<float>(std::log2(a)))) << path << " " << a;
      }
    }
  });
}

TEST(CrossLane, DppPatterns) {
  const auto dpp = [](const std::string& control) { return lanes_after("v_mov_b32_dpp v100, v0 " + control); };
  EXPECT_EQ(dpp("quad_perm:[1,0,3,2]"), row_of([](unsigned lane) { return lane ^ 1; }));
  EXPECT_EQ(dpp("row_shl:3"), row_of([](unsigned lane) { return lane % 16 < 13 ? lane + 3 : 99; }));
  EXPECT_EQ(dpp("row_shr:1 bound_ctrl:1"), row_of([](unsigned lane) { return lane % 16 > 0 ? lane - 1 : 0; }));
  EXPECT_EQ(dpp("row_ror:1"), row_of([](unsigned lane) { return lane % 16 > 0 ? lane - 1 : lane + 15; }));
  EXPECT_EQ(dpp("row_mirror bank_mask:0x1"), row_of([](unsigned lane) { return lane % 16 < 4 ? lane ^ 15 : 99; }));
  EXPECT_EQ(dpp("row_bcast:15 row_mask:0xa"),
            row_of([](unsigned lane) { return lane / 16 % 2 == 1 ? lane / 16 * 16 - 1 : 99; }));
  EXPECT_EQ(dpp("row_bcast:31 row_mask:0xc"), row_of([](unsigned lane) { return lane >= 32 ? 31 : 99; }));
}

TEST(CrossLane, SwapsWriteBothRegisters) {
  const auto result =
      Snippet("v_mov_b32 v100, v0\n v_add_u32 v101, 64, v0\n v_permlane16_swap_b32 v100, v101", 0, 2)({});
  EXPECT_EQ(result[0], row_of([](unsigned lane) { return lane / 16 % 2 == 1 ? 64 + lane - 16 : lane; }));
  EXPECT_EQ(result[1], row_of([](unsigned lane) { return lane / 16 % 2 == 0 ? lane + 16 : 64 + lane; }));
}

TEST(CrossLane, LdsShuffles) {
  EXPECT_EQ(lanes_after("ds_bpermute_b32 v100, v1, v0 offset:4"),
            row_of([](unsigned lane) { return (lane + 1) % 64; }));
  EXPECT_EQ(lanes_after("ds_permute_b32 v100, v1, v0 offset:4"),
            row_of([](unsigned lane) { return (lane + 63) % 64; }));
  EXPECT_EQ(lanes_after("s_mov_b64 exec, 1\n ds_bpermute_b32 v100, v1, v100 offset:4")[0], 0);
  // and 0x19, or 0x02, xor 0x10
  EXPECT_EQ(lanes_after("ds_swizzle_b32 v100, v0 offset:0x4059"),
            row_of([](unsigned lane) { return ((lane & 0x39) | 2) ^ 0x10; }));
}

}  // namespace
}  // namespace mxv::testing
