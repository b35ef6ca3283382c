// The rule for handing data from one workgroup to another, on the idioms that libraries ship.
#include <gmock/gmock.h>

#include <fmt/core.h>

#include "sanitizer/twins.hpp"

namespace mxv::testing {
namespace {

/// Workgroup 0 runs `writer` and workgroup 1 `reader`. The flag is work[0]; v2 is the offset of a thread's data.
std::string between_two(std::string_view writer, std::string_view reader, std::string_view before_the_flag = "") {
  return fmt::format(R"(
      v_add_u32 v2, 1024, v1
      v_mov_b32 v3, 0
      v_mov_b32 v4, 1
      s_mov_b32 s20, 1
      s_cmp_eq_u32 s2, 1
      s_cbranch_scc1 reader
      {}
      s_endpgm
    reader:
      {}
    poll:
      s_load_dword s21, s[8:9], 0 glc
      s_waitcnt lgkmcnt(0)
      s_cmp_eq_u32 s21, 0
      s_cbranch_scc1 poll
      {}
      s_waitcnt vmcnt(0) lgkmcnt(0)
      global_store_dword v1, v5, s[6:7])",
                     writer, before_the_flag, reader);
}

std::vector<Twins> handover_twins() {
  const std::vector<std::string> error{"global-race"};
  const std::vector<std::string> warning{"global-race?"};
  const Scene two{.output_words = 128, .workgroups = 2, .threads = 128};
  Scene reader_first = two;
  reader_first.settings.descending = true;
  const std::string through = "global_store_dword v2, v0, s[8:9] sc0 sc1\n";
  const std::string plain = "global_store_dword v2, v0, s[8:9]\n";
  const std::string flag = "\n s_store_dword s20, s[8:9], 0 glc";
  const std::string waited = through + "s_waitcnt vmcnt(0)\n s_barrier" + flag;
  const std::string bypassing = "global_load_dword v5, v2, s[8:9] sc1";
  const std::string cached = "global_load_dword v5, v2, s[8:9]";
  const std::string early_load = "global_load_dword v5, v3, s[8:9] offset:1120\n s_waitcnt vmcnt(0)";
  return {
      {"WriteThroughNeedsAWait", error, "the flag can arrive before the write",
       between_two(through + "{{|s_waitcnt vmcnt(0)}}\n s_barrier" + flag, bypassing), two},
      {"TheOrderOfWorkgroupsDoesNotMatter", error, "the flag can arrive before the write",
       between_two(through + "{{|s_waitcnt vmcnt(0)}}\n s_barrier" + flag, bypassing), reader_first},
      {"ACountedWaitWillDo", error, "the flag can arrive before the write",
       between_two(through + "global_load_dword v6, v1, s[4:5]\n s_waitcnt vmcnt({{2|1}})\n s_barrier" + flag,
                   bypassing),
       two},
      {"AnotherWavesWaitComesBeforeTheBarrier", error, "the flag can arrive before the write",
       between_two(through +
                       "{{s_barrier\n s_waitcnt vmcnt(0)|s_waitcnt vmcnt(0)\n s_barrier}}\n"
                       "v_readfirstlane_b32 s22, v0\n s_cmp_lg_u32 s22, 0\n s_cbranch_scc1 done" +
                       flag + "\ndone:",
                   bypassing),
       two},
      {"AnAtomicIsDataToo", error, "the flag can arrive before the write",
       between_two("global_atomic_add v2, v0, s[8:9]\n {{|s_waitcnt vmcnt(0)}}\n s_barrier" + flag, bypassing), two},
      {"AnUnawaitedWriteBackIsAWarning", warning, "llvm#178316",
       between_two(plain + "s_barrier\n buffer_wbl2 sc1\n {{|s_waitcnt vmcnt(0)}}" + flag, bypassing), two},
      {"APlainStoreNeedsAWriteBack", error, "no fence and atomic",
       between_two(plain + "s_barrier\n buffer_wbl2 {{sc0|sc1}}\n s_waitcnt vmcnt(0)" + flag, bypassing), two},
      {"AFreshLineIsAWarning", warning, "does not invalidate", between_two(waited, "{{|buffer_inv sc1}}\n" + cached),
       two},
      {"InvalidatingBeforeTheFlagIsTooEarly", warning, "does not invalidate",
       between_two(waited, "{{|buffer_inv sc1}}\n" + cached, "buffer_inv sc1"), two},
      {"ALineThatWasReadBeforeIsAnError", error, "stale data",
       between_two("v_cmp_gt_u32 vcc, 16, v0\n s_and_b64 exec, exec, vcc\n" + waited,
                   "v_cmp_gt_u32 vcc, 16, v0\n s_and_b64 exec, exec, vcc\n {{|buffer_inv sc1}}\n" + cached, early_load),
       two},
      {"TheScalarCacheIsNotInvalidated", warning, "does not invalidate",
       between_two(waited, "buffer_inv sc1\n s_load_dword s22, s[8:9], 1024 {{|glc}}\n v_mov_b32 v5, 0"), two},
  };
}

INSTANTIATE_TEST_SUITE_P(Handover, Diagnostic, ::testing::ValuesIn(handover_twins()), name_of_twins);

constexpr const char* kGridBarrier = R"(
  extern "C" __global__ void test(const unsigned* in, unsigned* out, unsigned* work) {
    __shared__ unsigned filler[WORDS];
    if (in[0] == 0) { filler[in[1]] = 1; __syncthreads(); out[0] = filler[in[2]]; }
    if (threadIdx.x != 0) return;
    atomicAdd(work, 1);
    while (__hip_atomic_load(work, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT) < gridDim.x) __builtin_amdgcn_s_sleep(1);
  })";

TEST(Residency, AGridBarrierHangsJustPastWhatTheCardHolds) {
  const auto code = compile_hip(kGridBarrier, {"-DWORDS=24576"});
  EXPECT_EQ(run_kernel(code, {.workgroups = 256}).messages(), "");
  const Ran ran = run_kernel(code, {.workgroups = 257});
  EXPECT_THAT(ran.kinds(), ::testing::ElementsAre("hang"));
  EXPECT_THAT(ran.messages(), ::testing::HasSubstr("holds 256 of the 257"));
}

TEST(Residency, SmallWorkgroupsFitInTheirThousands) {
  EXPECT_EQ(run_kernel(compile_hip(kGridBarrier, {"-DWORDS=1"}), {.workgroups = 2048}).messages(), "");
}

TEST(Residency, DescendingOrderStartsFromTheLast) {
  const auto code = compile_hip(R"(extern "C" __global__ void test(const unsigned*, unsigned* out, unsigned* work) {
    out[atomicAdd(work, 1)] = blockIdx.x; })");
  EXPECT_THAT(
      run_kernel(code, {.output_words = 3, .workgroups = 3, .threads = 1, .settings = {.descending = true}}).output,
      ::testing::ElementsAre(2, 1, 0));
}

}  // namespace
}  // namespace mxv::testing
