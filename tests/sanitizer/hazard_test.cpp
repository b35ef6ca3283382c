#include <fmt/core.h>

#include "sanitizer/twins.hpp"

namespace mxv::testing {
namespace {

/// The twin has exactly `states` wait states between the two instructions, and the faulty one has one fewer.
Twins spaced(std::string name, const std::string& first, const std::string& second, int states,
             const char* kind = "hazard") {
  std::string code = R"(
    s_mov_b64 s[12:13], s[8:9]
    s_mov_b32 s14, 4096
    s_mov_b32 s15, 0x20000
    s_mov_b32 m0, 0
    s_mov_b64 vcc, 0
    s_mov_b32 s10, 0
    s_nop 7
  )" + first + "\n{{|s_nop 0}}\n";
  for (int each = 1; each < states; ++each) code += "s_nop 0\n";
  return {std::move(name),
          {kind},
          fmt::format("after {} wait states, and that needs {}", states - 1, states),
          code + second};
}

std::vector<Twins> twins() {
  const std::string small =
      "v_mfma_scale_f32_16x16x128_f8f6f4 v[20:23], v[4:7], v[8:11], v[12:15], v2, v3 cbsz:4 blgp:4";
  const std::string large = "v_mfma_f32_32x32x64_f8f6f4 v[20:35], v[4:7], v[8:11], 0 cbsz:4 blgp:4";
  const std::string bytes = "v_mfma_f32_32x32x64_f8f6f4 v[20:35], v[4:11], v[4:11], 0";
  const std::string move = "v_mov_b32 v4, v0";
  return {
      spaced("ValuReadsMfma", small, "v_mov_b32 v2, v23", 8),
      spaced("LdsReadsALargerMfma", large, "ds_write_b32 v1, v35", 12),
      spaced("Fp8DoublesThePasses", bytes, "v_mov_b32 v20, 0", 20),
      spaced("MfmaReadsMfmaAsAFactor", small, "v_mfma_f32_16x16x32_bf16 v[40:43], v[20:23], v[8:11], 0", 8),
      spaced("MfmaAccumulatesIntoPartOfAnother", large, "v_mfma_f32_16x16x32_bf16 v[20:23], v[4:7], v[8:11], v[20:23]",
             10),
      spaced("ValuOverwritesTheAddend", small, "v_mov_b32 v12, 0", 3),
      spaced("MfmaReadsValu", "v_mov_b32 v3, 0", small, 2),
      spaced("MfmaAfterCmpx", "v_cmpx_eq_u32 vcc, v0, v0", small, 4),
      spaced("ValuReadsItsSgpr", "v_readfirstlane_b32 s10, v0", "v_mov_b32 v2, s10", 2),
      spaced("MemoryReadsValuSgpr", "v_readfirstlane_b32 s10, v0", "buffer_load_dword v2, off, s[12:15], s10", 5),
      spaced("LaneSelect", "v_readfirstlane_b32 s10, v0", "v_readlane_b32 s11, v0, s10", 4),
      spaced("DivFmas", "v_cmp_eq_u32 vcc, v0, v0", "v_div_fmas_f32 v2, v0, v0, v0", 4),
      spaced("Readlane", move, "v_readlane_b32 s11, v4, 0", 1),
      spaced("Dpp", move, "v_mov_b32_dpp v2, v4 row_shr:1", 2),
      spaced("DppAfterCmpx", "v_cmpx_eq_u32 vcc, v0, v0", "v_mov_b32_dpp v2, v0 row_shr:1", 5),
      spaced("LaneSwap", move, "v_permlane32_swap_b32 v2, v4", 2),
      spaced("Transcendental", "v_exp_f32 v4, v0", "v_mov_b32 v2, v4", 1),
      spaced("SdwaDestination", "v_mov_b32_sdwa v4, v0 dst_sel:BYTE_1 dst_unused:UNUSED_PAD", "v_mov_b32 v2, v4", 1),
      spaced("Fp4Bytes", "v_cvt_scalef32_pk_fp4_f32 v4, v0, v0, 1.0 op_sel:[0,0,1,0]",
             "v_cvt_scalef32_pk_fp4_f32 v4, v0, v0, 1.0 op_sel:[0,0,0,1]", 1),
      spaced("M0BeforeAGlobalLoadIntoLds", "s_mov_b32 m0, 0", "global_load_lds_dword v1, s[4:5]", 1),
      spaced("WideStoreData", "buffer_store_dwordx4 v[4:7], off, s[12:15], 0", move, 2),
      spaced("WideStoreWithAnSgprOffset", "buffer_store_dwordx4 v[4:7], off, s[12:15], s10", move, 1, "hazard?"),
      spaced("DotProduct", "v_dot4_i32_i8 v4, v0, v0, v0", "v_mov_b32 v2, v4", 3),
      spaced("Setreg", "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 0", "s_getreg_b32 s11, hwreg(HW_REG_MODE)", 2),
      {"OnlyThePathTakenCounts", {"hazard"}, "DPP reads", R"(
        s_cmp_eq_u32 0, {{0|1}}
        v_mov_b32 v4, v0
        s_cbranch_scc1 near
        s_nop 0
      near:
        v_mov_b32_dpp v2, v4 row_shr:1)"},
      // All that follows the first line is what shipped kernels do back to back.
      {"Exceptions", {"hazard"}, "a transcendental's result", R"(
        v_rcp_f32 v5, v0
        {{v_mov_b32|v_rcp_f32}} v5, v5
        s_mov_b64 s[12:13], s[4:5]
        s_mov_b64 s[14:15], 0
        s_mov_b32 m0, 0
        buffer_load_dword v1, s[12:15], 0 offen lds
        v_pk_max_f16 v4, v0, v0
        v_max_f16_sdwa v4, v4, v4 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:WORD_0 src1_sel:WORD_1
        v_cvt_scalef32_pk_fp4_f32 v4, v4, v0, 1.0
        v_cvt_scalef32_pk_fp4_f32 v4, v0, v0, 1.0 op_sel:[0,0,1,0]
        ds_write_b32 v1, v4 offset:1024
        v_add_co_u32 v2, vcc, v0, v0
        v_addc_co_u32 v3, vcc, v0, v0, vcc
        v_mfma_f32_16x16x32_bf16 v[20:23], v[8:11], v[8:11], v[20:23]
        v_mfma_f32_16x16x32_bf16 v[20:23], v[8:11], v[8:11], v[20:23]
        v_mov_b32 v8, 0)"},
  };
}

INSTANTIATE_TEST_SUITE_P(Hazard, Diagnostic, ::testing::ValuesIn(twins()), name_of_twins);

}  // namespace
}  // namespace mxv::testing
