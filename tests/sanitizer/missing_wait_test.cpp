#include "sanitizer/twins.hpp"

namespace mxv::testing {
namespace {

std::vector<Twins> twins() {
  const std::vector<std::string> error{"missing-wait"};
  return {
      {"LoadsCompleteInOrder", error, "v3 is read while its load may still be in flight; it needs `s_waitcnt vmcnt(1)`",
       R"(
        global_load_dword v3, v1, s[4:5]
        global_load_dword v4, v1, s[4:5]
        s_waitcnt vmcnt({{2|1}})
        v_mov_b32 v5, v3)"},
      {"StoresCountToo", error, "loaded by test+28", R"(
        global_load_dword v3, v1, s[4:5]
        {{|global_store_dword v1, v0, s[6:7]}}
        s_waitcnt vmcnt(1)
        v_mov_b32 v5, v3)"},
      {"Overwriting", error, "v3 is overwritten", R"(
        global_load_dword v3, v1, s[4:5]
        {{v_mov_b32 v3, 0|global_load_dword v3, v1, s[4:5]}})"},
      {"OtherLanesAreFree", error, "lane 1", R"(
        s_mov_b64 exec, 3
        global_load_dword v3, v1, s[4:5]
        s_mov_b64 exec, {{6|12}}
        v_mov_b32 v3, 0)"},
      {"ScalarLoadsCompleteInAnyOrder", error, "lgkmcnt(0)", R"(
        s_load_dword s10, s[4:5], 0
        s_load_dword s11, s[4:5], 4
        s_waitcnt lgkmcnt({{1|0}})
        s_mov_b32 s12, s10)"},
      {"AScalarLoadProvesNothingOfLds", error, "v3 is read", R"(
        ds_write_b32 v1, v0
        ds_read_b32 v3, v1
        {{s_load_dword s10, s[4:5], 0|ds_read_b32 v4, v1}}
        s_waitcnt lgkmcnt(1)
        v_mov_b32 v5, v3)"},
      {"ShufflesNeedAWait", error, "ds_bpermute_b32", R"(
        ds_bpermute_b32 v3, v1, v0
        s_waitcnt {{vmcnt|lgkmcnt}}(0)
        v_mov_b32 v5, v3)"},
      {"FlatLoadsFromLdsNeedBothCounters", error, "lgkmcnt(0)", R"(
        ds_write_b32 v1, v0
        s_mov_b64 s[12:13], src_shared_base
        v_mov_b32 v4, v1
        v_mov_b32 v5, s13
        flat_load_dword v3, v[4:5]
        s_waitcnt vmcnt(0) {{|lgkmcnt(0)}}
        v_mov_b32 v5, v3)"},
      {"LoadIntoLds", error, "wave 0 reads LDS+0 while its own load into it may still be in flight", R"(
        s_mov_b32 m0, 0
        s_nop 0
        global_load_lds_dword v1, s[4:5]
        s_waitcnt {{lgkmcnt|vmcnt}}(0)
        ds_read_b32 v3, v1)"},
      {"LoadIntoLdsBeforeABarrier",
       error,
       "did not wait for its load into it before the barrier",
       R"(
        v_readfirstlane_b32 s10, v1
        s_mov_b32 m0, s10
        s_nop 0
        global_load_lds_dword v1, s[4:5]
        {{|s_waitcnt vmcnt(0)}}
        s_barrier
        s_waitcnt vmcnt(0)
        v_xor_b32 v2, 256, v1
        ds_read_b32 v3, v2)",
       {.threads = 128}},
      {"RefillingWhileReading", {"missing-wait"}, "can overtake", R"(
        s_mov_b32 m0, 0
        ds_read_b32 v3, v1
        {{|s_waitcnt lgkmcnt(0)}}
        global_load_lds_dword v1, s[4:5])"},
  };
}

INSTANTIATE_TEST_SUITE_P(MissingWait, Diagnostic, ::testing::ValuesIn(twins()), name_of_twins);

}  // namespace
}  // namespace mxv::testing
