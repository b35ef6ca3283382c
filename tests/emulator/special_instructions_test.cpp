#include <gmock/gmock.h>

#include <bit>

#include "emulator/test_kernel.hpp"

namespace mxv::testing {
namespace {

uint32_t bits(float value) { return std::bit_cast<uint32_t>(value); }

TEST(Vskip, SkipsVectorInstructionsAndNotScalarOnes) {
  const std::string code = R"(v_readfirstlane_b32 s20, v10
    v_mov_b32 v100, 1
    s_setvskip s20, 3
    v_mov_b32 v100, 2
    s_mov_b32 s21, 10
    s_setvskip 0, 0
    v_add_u32 v100, s21, v100)";
  EXPECT_EQ(compute(code, {8}), 11);
  EXPECT_EQ(compute(code, {7}), 12);
}

TEST(ScalarWrites, StoreAndCountDown) {
  const Ran ran = run_kernel(assemble(R"(s_mov_b32 s20, 5
    s_store_dword s20, s[6:7], 4 glc
    s_mov_b32 s21, 9
    s_atomic_dec s21, s[6:7], 4 glc
    s_waitcnt lgkmcnt(0)
    s_store_dword s21, s[6:7], 0 glc)"),
                             {.output_words = 2});
  EXPECT_THAT(ran.output, ::testing::ElementsAre(5, 4));
  EXPECT_EQ(ran.messages(), "");
}

TEST(PackByte, RoundsToEvenAndSaturates) {
  for (const auto& [value, code] : {std::pair{2.5F, 2U}, {3.5F, 4U}, {300.0F, 255U}, {-1.0F, 0U}})
    EXPECT_EQ(compute("v_cvt_pk_u8_f32 v100, v10, 1, v11", {bits(value), 0x11223344}), 0x11220044 | code << 8);
}

// LLVM cannot assemble this: its first scale is s60. All codes are 1.0, and the second scale is 1.
TEST(ScaledMfma, AnSgprScaleIsItsExponentField) {
  const std::string code = R"(v_readfirstlane_b32 s60, v10
    v_mov_b32 v104, 0x22222222
    v_mov_b32 v105, v104
    v_mov_b32 v106, v104
    v_mov_b32 v107, v104
    v_mov_b32 v108, 127
    .long 0xd3ac0000, 0x0002d83c, 0xd3ad0c64, 0x8202d168)";
  EXPECT_EQ(compute(code, {bits(4)}), bits(512));
  EXPECT_EQ(compute(code, {127}), bits(0x1p-120F));
}

TEST(SingleMfma, ObeysTheDenormalMode) {
  const std::string product = "v_mfma_f32_16x16x4_f32 v[100:103], v10, v11, 0";
  const Words inputs{bits(0x1p-140F), bits(0x1p100F)};
  EXPECT_EQ(compute(product, inputs), bits(0x1p-38F));
  EXPECT_EQ(compute("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0\n" + product, inputs), 0);
}

// Each stored value of A is 1.0, and each dword of B holds 1, 2, 4 and 8.
TEST(SparseMfma, IndicesPickFromEachFourAndTheResultAccumulates) {
  std::string code;
  for (int each = 20; each < 32; ++each)
    code += "v_mov_b32 v" + std::to_string(each) + (each < 24 ? ", 0x38383838\n" : ", 0x50484038\n");
  code += "v_mov_b32 v100, 1.0\n v_smfmac_f32_16x16x128_fp8_fp8 v[100:103], v[20:23], v[24:31], v10";
  EXPECT_EQ(compute(code, {0x44444444}), bits(1 + 32 * 3));
  EXPECT_EQ(compute(code, {0xEEEEEEE8}), bits(1 + 28 * 12 + 4 * 5));
}

}  // namespace
}  // namespace mxv::testing
