#include "sanitizer/twins.hpp"

namespace mxv::testing {
namespace {

std::vector<Twins> uninitialized_twins() {
  const std::vector<std::string> error{"uninitialized"};
  const std::string store_v2 = "\n s_nop 15\n s_waitcnt vmcnt(0) lgkmcnt(0)\n global_store_dword v1, v2, s[6:7]";
  const Scene dirty{.zero_workspace = false};
  const std::string operands = R"(
    .irp r, 4, 5, 6, 7, 8, 9, 10, 11
    v_mov_b32 v\r, 0x22222222
    .endr
    v_mov_b32 v12, 127
  )";
  const std::string multiply = R"(
    s_nop 1
    v_mfma_scale_f32_16x16x128_f8f6f4 v[20:23], v[4:7], v[8:11], 0, v13, v12 cbsz:4 blgp:4
    s_nop 7
  )";
  return {
      {"Register", error, "a register that was never written (v3)", "v_add_u32 v2, {{v3|v1}}, v0" + store_v2},
      {"OneLaneOfARegister", error, "from out+0 on",
       "s_mov_b64 exec, {{-2|-1}}\n v_mov_b32 v2, 0\n s_mov_b64 exec, -1" + store_v2},
      {"ReadBeforeItIsWrittenInOneStretch", error, "(v3)",
       "{{|v_mov_b32 v3, 1}}\n v_mov_b32 v2, v3\n v_mov_b32 v3, 0" + store_v2},
      {"AnActiveLaneUnderAPartialExec", error, "from out+4 on", R"(
        v_mov_b32 v2, 0
        s_mov_b64 exec, 1
        v_mov_b32 v3, 0
        s_mov_b64 exec, {{3|1}}
        v_mov_b32 v2, v3
        s_mov_b64 exec, -1)" + store_v2},
      {"AnInactiveLaneThatIsReadByNumber", error, "(v3)", R"(
        s_mov_b64 exec, 1
        v_mov_b32 v3, 0
        s_nop 1
        v_readlane_b32 s20, v3, {{1|0}}
        s_mov_b64 exec, -1
        s_nop 1
        v_mov_b32 v2, s20)" + store_v2},
      {"AWriteThatAJumpPassesOver", error, "(v3)", R"(
        {{s_branch past|}}
        v_mov_b32 v3, 0
      past:
        v_mov_b32 v2, v3)" + store_v2},
      {"MaskedAway", error, "(v3)", "v_lshl_or_b32 v2, v3, 4, 5\n v_and_b32 v2, {{31|15}}, v2" + store_v2},
      {"NotSelected", error, "(v3)", "s_mov_b64 vcc, {{4|0}}\n v_cndmask_b32 v2, v0, v3, vcc" + store_v2},
      {"DontCareHalf", error, "(s20)", "v_cvt_pk_bf16_f32 v2, v0, s20\n global_store_{{dword|short}} v1, v2, s[6:7]"},
      {"BuiltByteByByte", error, "from out+3 on",
       R"(
        v_cvt_scalef32_pk_fp4_f32 v2, v0, v0, 1.0
        v_cvt_scalef32_pk_fp4_f32 v2, v0, v0, 1.0 op_sel:[0,0,1,0]
        s_nop 0
        v_cvt_scalef32_pk_fp4_f32 v2, v0, v0, 1.0 op_sel:[0,0,0,1]
        s_nop 0
        {{|v_cvt_scalef32_pk_fp4_f32 v2, v0, v0, 1.0 op_sel:[0,0,1,1]}})" +
           store_v2},
      {"AcrossLanes", error, "(v3)", R"(
        s_mov_b64 exec, 1
        v_mov_b32 v3, 0
        s_mov_b64 exec, -1
        v_mov_b32 v4, {{4|0}}
        ds_bpermute_b32 v2, v4, v3)" + store_v2},
      {"Lds", error, "LDS that was never written (LDS+256)",
       "ds_write_b32 v1, v0\n ds_read_b32 v2, v1 offset:{{4|0}}" + store_v2},
      {"Scratch", error, "(scratch+4)",
       "scratch_store_dword off, v0, off\n scratch_load_dword v2, off, off offset:{{4|0}}" + store_v2},
      {"Workspace", error, "memory that was never written (work+0)", "out[t] = {{work|in}}[t] + 1;", dirty},
      {"AccumulatingIntoWorkspace", error, "(work+0)", "{{|work[t] = 0;}} out[t] = atomicAdd(&work[t], 1);", dirty},
      {"ThroughLdsAndBack", error, "first used at test+", R"(__shared__ unsigned s[128];
        s[t] = in[t];
        s[t + 64] = work[t];
        __syncthreads();
        out[t] = s[{{64|63}} - t];)",
       dirty},
      {"OneNibbleAtATime", error, "(work+0)", R"(volatile unsigned* w = work;
        w[t] = (w[t] & ~15u) + in[t];
        out[t] = w[t] & {{31|15}};)",
       dirty},
      {"Address", error, "an address depends on", "v_and_b32 v2, {{4|0}}, v3\n global_load_dword v4, v2, s[4:5]"},
      {"ScalarBranch", error, "a branch depends on", "s_cmp_eq_u32 {{s20|s2}}, 77\n s_cbranch_scc1 0"},
      {"Exec", error, "a branch depends on", "v_cmp_eq_u32 vcc, 77, {{v3|v0}}\n s_and_saveexec_b64 s[10:11], vcc"},
      {"UnselectedScaleBytes", error, "(v3)",
       operands + "v_lshl_or_b32 v13, v3, {{7|8}}, v12" + multiply + "v_mov_b32 v2, v20" + store_v2},
      // Lane 1 holds a scale of row 1, which register 1 holds and register 0 does not.
      {"OneRowOfAnMfma", error, "v_mfma_scale",
       operands + "s_mov_b64 exec, -3\n v_mov_b32 v13, 127\n s_mov_b64 exec, -1" + multiply +
           "v_mov_b32 v2, {{v21|v20}}" + store_v2},
      {"TimesZeroInAnMfma", error, "(v3)",
       operands + "v_mov_b32 v13, 127\n v_mov_b32 v4, v3\n v_mov_b32 v8, {{2|0}}" + multiply + "v_mov_b32 v2, v20" +
           store_v2},
  };
}

std::vector<Twins> bounds_twins() {
  const std::vector<std::string> error{"out-of-bounds"};
  const std::vector<std::string> warning{"out-of-bounds?"};
  const std::vector<std::string> both{"out-of-bounds", "out-of-bounds?"};
  return {
      {"Store", error, "writes 4 bytes at out+256, 4 bytes past its 256 bytes", "out[t + {{1|0}}] = t;"},
      {"StoreByOneByte", error, "1 bytes past", "global_store_dword v1, v0, s[6:7] offset:{{1|0}}"},
      {"StoreBefore", error, "out-4, 4 bytes before", "global_store_dword v1, v0, s[6:7] offset:{{-4|0}}"},
      {"StoreWithTheSanitizersOff", error, "lane 63", "out[t + {{1|0}}] = t;", {.settings = {.sanitize = false}}},
      {"UnusedLoad", error, "can fault", "out[t] = in[t + {{961|960}}] & -unsigned(t < in[0]);"},
      {"UsedLoad", error, "reads 4 bytes at in+4096", "out[t] = in[t + {{961|960}}];"},
      {"NullLoad", error, "address 0x0", "s_mov_b64 s[10:11], {{0|s[4:5]}}\n global_load_dword v2, v1, s[10:11]"},
      {"AWildLaneBehindOneThatIsJustOutside", error, "can fault",
       "out[t] = in[t == 0 ? {{1024|0}} : t == 1 ? {{-(1L << 42)|1}} : t] & -unsigned(t + 1 < in[0]);"},
      {"AFarLaneWithin2GiBOfANearOne", error, "can fault", R"(
        static __device__ unsigned in_the_module;
        long lowest = long(&in_the_module);
        for (const long buffer : (long[]){long(in), long(out), long(work)}) lowest = buffer < lowest ? buffer : lowest;
        const long below = t == 0 ? 7L << 29 : 9L << 29;
        out[t] = *(const unsigned*)({{lowest - below|long(in + t) + 0 * below}}) & -unsigned(t + 1 < in[0]);)"},
      {"LdsStore", error, "LDS+4096", "ds_write_b32 v1, v0 offset:{{3844|3840}}"},
      {"LdsLoad", warning, "LDS+4096", "ds_read_b32 v2, v1 offset:{{3844|3840}}"},
      {"LdsComesInWholeDwords", error, "LDS+4",
       "__shared__ unsigned short cell; ((volatile unsigned*)&cell)[in[0] - {{0|1}}] = 1; out[threadIdx.x] = 0;"},
      {"ScratchStore", error, "scratch+64", "scratch_store_dword off, v0, off offset:{{64|60}}"},
      {"ADescriptorThatIsTooLong", error, "out+256", R"(
        s_mov_b64 s[12:13], s[6:7]
        s_mov_b32 s14, {{260|256}}
        s_mov_b32 s15, 0x20000
        buffer_store_dword v0, v1, s[12:15], 0 offen offset:64)"},
      {"StoreIntoAnInput", {"input-modified"}, "writes in+0", "global_store_dword v1, v0, {{s[4:5]|s[8:9]}}"},
  };
}

std::vector<Twins> unspecified_twins() {
  const std::vector<std::string> warning{"unspecified?"};
  const std::string store_v2 = "\n s_nop 1\n global_store_dword v1, v2, s[6:7]";
  return {
      {"NarrowingByInfinity", warning, "exponent field is 255",
       "v_mov_b32 v3, {{0x7f800000|0x7f000000}}\n v_mov_b32 v2, 0\n v_cvt_scalef32_pk_fp4_f32 v2, v0, v0, v3" +
           store_v2},
      {"TheSecondOfTwoScales", warning, "exponent field is 255", R"(
        v_mov_b32 v2, 0
        v_mov_b32 v3, 1.0
        v_mov_b32 v4, {{0x7f800000|0x7f000000}}
        s_waitcnt vmcnt(0)
        v_cvt_scalef32_pk_fp4_f32 v2, v0, v0, v3
        v_cvt_scalef32_pk_fp4_f32 v2, v0, v0, v4)" + store_v2},
      {"AScaleThatChangesBetweenTwoUses", warning, "exponent field is 255", R"(
        v_mov_b32 v2, 0
        v_mov_b32 v3, 1.0
        v_cvt_scalef32_pk_fp4_f32 v2, v0, v0, v3
        v_mov_b32 v3, {{0x7f800000|0x7f000000}}
        v_cvt_scalef32_pk_fp4_f32 v2, v0, v0, v3)" + store_v2},
      {"OnlyIfItIsUsed", warning, "exponent field is 255", R"(
        v_mov_b32 v3, 0x7f800000
        v_mov_b32 v2, 0
        v_cvt_scalef32_pk_fp4_f32 v2, v0, v0, v3
        v_lshrrev_b32 v2, {{4|8}}, v2)" + store_v2},
      {"StochasticRounding", warning, "stochastic",
       "v_mov_b32 v3, {{0x3f903f80|0x3fc03f80}}\n v_mov_b32 v2, 0\n v_cvt_scalef32_sr_pk_fp4_bf16 v2, v3, v0, 1.0" +
           store_v2},
      {"SwapWithAnInactiveLane", warning, "inactive partner", R"(
        v_mov_b32 v2, 1
        v_mov_b32 v3, 2
        s_mov_b32 exec_lo, {{-2|-1}}
        s_nop 1
        v_permlane32_swap_b32 v2, v3)" + store_v2},
      {"TransposingSixBits", warning, "lane map",
       "v_lshlrev_b32 v1, 4, v0\n ds_read_{{b96_tr_b6 v[2:4]|b64_tr_b8 v[2:3]}}, v1"},
  };
}

INSTANTIATE_TEST_SUITE_P(Uninitialized, Diagnostic, ::testing::ValuesIn(uninitialized_twins()), name_of_twins);
INSTANTIATE_TEST_SUITE_P(Bounds, Diagnostic, ::testing::ValuesIn(bounds_twins()), name_of_twins);
INSTANTIATE_TEST_SUITE_P(Unspecified, Diagnostic, ::testing::ValuesIn(unspecified_twins()), name_of_twins);

}  // namespace
}  // namespace mxv::testing
