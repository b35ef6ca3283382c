#include "mutate/mutant.hpp"

#include <gtest/gtest.h>

#include "listing.hpp"
#include "mutate/assembly.hpp"

namespace mxv::mutate {
namespace {

using Texts = std::vector<std::string>;

Texts texts(Kind kind, const std::string& instruction) {
  Texts found;
  for (const Mutant& mutant : mutants_of(listing_of({instruction}))) {
    if (mutant.kind == kind) found.push_back(mutant.text);
  }
  return found;
}

TEST(Assembly, FindsRegistersInsideModifiers) {
  EXPECT_EQ(registers_of("v3"), (RegisterRange{'v', 3, 3}));
  EXPECT_EQ(registers_of("-|v[4:5]|"), (RegisterRange{'v', 4, 5}));
  EXPECT_EQ(registers_of("sext(s12)"), (RegisterRange{'s', 12, 12}));
  EXPECT_EQ(registers_of("a[0:15]"), (RegisterRange{'a', 0, 15}));
  EXPECT_EQ(registers_of("vcc_hi"), (RegisterRange{'s', 107, 107}));
  for (const char* other : {"off", "-1", "0x10", "scc", "src_shared_base", "s", ""}) EXPECT_FALSE(registers_of(other));
}

TEST(Mutants, WeakenEachCounterOfAWaitByOne) {
  EXPECT_EQ(texts(Kind::wait, "s_waitcnt vmcnt(10) lgkmcnt(0)"),
            (Texts{"s_waitcnt vmcnt(11) lgkmcnt(0)", "s_waitcnt vmcnt(10) lgkmcnt(1)"}));
  EXPECT_EQ(texts(Kind::wait, "s_waitcnt vmcnt(63) expcnt(7) lgkmcnt(15)"), Texts{});
}

TEST(Mutants, DropBarriersAndNops) {
  EXPECT_EQ(texts(Kind::barrier, "s_barrier"), Texts{"s_nop 0"});
  EXPECT_EQ(texts(Kind::nop, "s_nop 3"), Texts{""});
}

TEST(Mutants, ChangeConstantsWithinTheirEncoding) {
  EXPECT_EQ(texts(Kind::constant, "v_lshl_add_u32 v1, v2, 4, 64"),
            (Texts{"v_lshl_add_u32 v1, v2, 5, 64", "v_lshl_add_u32 v1, v2, 4, 63"}));
  EXPECT_EQ(texts(Kind::constant, "s_load_dword s2, s[0:1], 0x20"), Texts{"s_load_dword s2, s[0:1], 0x24"});
  EXPECT_EQ(texts(Kind::constant, "ds_read_b32 v0, v1 offset:4096"), Texts{"ds_read_b32 v0, v1 offset:4112"});
  EXPECT_EQ(texts(Kind::constant, "s_cbranch_scc1 65520"), Texts{});
  EXPECT_EQ(texts(Kind::constant, "v_mul_f32_e32 v0, 0.5, v1"), Texts{});
}

TEST(Mutants, MoveABoundOrInvertAnEquality) {
  EXPECT_EQ(texts(Kind::comparison, "v_cmp_gt_i32_e32 vcc, s2, v0"), Texts{"v_cmp_ge_i32_e32 vcc, s2, v0"});
  EXPECT_EQ(texts(Kind::comparison, "s_cmpk_le_u32 s2, 0x100"), Texts{"s_cmpk_lt_u32 s2, 0x100"});
  EXPECT_EQ(texts(Kind::comparison, "s_cmp_eq_u32 s2, s3"), Texts{"s_cmp_lg_u32 s2, s3"});
  EXPECT_EQ(texts(Kind::comparison, "v_cmp_eq_f32_e32 vcc, v1, v0"), Texts{"v_cmp_neq_f32_e32 vcc, v1, v0"});
  EXPECT_EQ(texts(Kind::comparison, "v_cmp_class_f32_e32 vcc, v1, v0"), Texts{});
}

TEST(Mutants, SelectTheNeighbouringByte) {
  const std::string mfma = "v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[4:7], v[8:11], v[0:3], v12, v13 ";
  EXPECT_EQ(
      texts(Kind::byte_select, mfma + "op_sel_hi:[0,0,0] cbsz:4"),
      (Texts{mfma + "op_sel:[1,0,0] op_sel_hi:[0,0,0] cbsz:4", mfma + "op_sel:[0,1,0] op_sel_hi:[0,0,0] cbsz:4"}));
  EXPECT_EQ(texts(Kind::byte_select, "v_cvt_scalef32_pk_fp4_bf16 v0, v1, v2 op_sel:[0,0,1,1]"),
            Texts{"v_cvt_scalef32_pk_fp4_bf16 v0, v1, v2 op_sel:[0,0,0,1]"});
  EXPECT_EQ(texts(Kind::byte_select, "v_or_b32_sdwa v0, v1, v2 src0_sel:WORD_1 src1_sel:DWORD"),
            Texts{"v_or_b32_sdwa v0, v1, v2 src0_sel:WORD_0 src1_sel:DWORD"});
}

}  // namespace
}  // namespace mxv::mutate
