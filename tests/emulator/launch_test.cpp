#include <gmock/gmock.h>

#include "emulator/test_kernel.hpp"

namespace mxv::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Launch, SetsIdsHiddenArgumentsAndPreloadedOnes) {
  const std::string source = R"(extern "C" __global__ void test(const unsigned* in, unsigned* out, unsigned*) {
    out[blockIdx.x * blockDim.x + threadIdx.x] = in[0] + gridDim.x * 1000 + blockIdx.x * 100 + threadIdx.x;
  })";
  for (const char* flag : {"-O0", "-mllvm=--amdgpu-kernarg-preload-count=16", "--offload-compress"}) {
    const Ran ran = run_kernel(compile_hip(source, {flag}), {.output_words = 210, .workgroups = 3, .threads = 70});
    EXPECT_THAT(ran.messages(), "") << flag;
    for (uint32_t index = 0; index < 210; ++index)
      ASSERT_EQ(ran.output[index], 3001 + index / 70 * 100 + index % 70) << flag;
  }
}

TEST(Launch, CountsWhatRan) {
  const Ran ran = run_kernel(assemble("global_load_dwordx2 v[2:3], v1, s[4:5]"), {.workgroups = 3, .threads = 128});
  EXPECT_EQ(ran.counts.workgroups_run, 3);
  EXPECT_EQ(ran.counts.instructions, 3 * 2 * 7);
  EXPECT_EQ(ran.counts.bytes_loaded, 3 * (128 * 8 + 2 * 24));
}

TEST(Launch, RefusesWhatHipWould) {
  const auto kernel = assemble("");
  EXPECT_THROW(run_kernel(kernel, {.workgroups = 0}), emulator::LaunchError);
  EXPECT_THROW(run_kernel(kernel, {.threads = 320}), emulator::LaunchError);
  EXPECT_THROW(run_kernel(assemble("v_mov_b32 v200, 0")), emulator::LaunchError);
}

TEST(Launch, AnUnsupportedInstructionIsNamedOnlyIfItIsReached) {
  const Ran ran = run_kernel(assemble("s_sendmsg 1"));
  EXPECT_FALSE(ran.completed);
  EXPECT_THAT(ran.kinds(), ElementsAre("unsupported"));
  EXPECT_THAT(ran.messages(), HasSubstr("the instruction s_sendmsg is not modelled"));
  EXPECT_TRUE(run_kernel(assemble("s_branch 1\n s_sendmsg 1")).completed);
}

TEST(Launch, AnUnsupportedModifierIsNamed) {
  EXPECT_THAT(run_kernel(assemble("v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[0:1], 0 blgp:1")).messages(),
              HasSubstr("the modifier `blgp:1` is not modelled"));
}

TEST(Launch, AnEndlessLoopIsAHang) {
  const Ran ran = run_kernel(assemble("s_branch -1"), {.workgroups = 4, .settings = {.step_limit = 100'000}});
  EXPECT_FALSE(ran.completed);
  EXPECT_THAT(ran.kinds(), ElementsAre("hang"));
}

TEST(Launch, ATrapAndAWildJumpAreCrashes) {
  EXPECT_THAT(run_kernel(assemble("s_trap 2")).kinds(), ElementsAre("crash"));
  EXPECT_THAT(run_kernel(assemble("s_setpc_b64 s[4:5]")).kinds(), ElementsAre("crash"));
}

TEST(Launch, WavesThatHaveEndedDropOutOfABarrier) {
  const Ran ran = run_kernel(assemble(R"(
    v_cmp_gt_u32 vcc, 64, v0
    s_cbranch_vccnz stay
    s_endpgm
  stay:
    s_barrier
    global_store_dword v1, v0, s[6:7])"),
                             {.threads = 128});
  EXPECT_EQ(ran.output[63], 63);
}

TEST(Launch, ARacyKernelGivesOneReportAtAnyThreadCount) {
  const auto kernel = assemble("v_mov_b32 v2, s2\n global_store_dword v1, v2, s[6:7] offset:4");
  const Ran alone = run_kernel(kernel, {.workgroups = 300, .settings = {.threads = 1}});
  EXPECT_EQ(alone.output[1], 299);
  for (const unsigned threads : {2, 7}) {
    const Ran ran = run_kernel(kernel, {.workgroups = 300, .settings = {.threads = threads}});
    EXPECT_EQ(ran.output, alone.output);
    EXPECT_EQ(ran.messages(), alone.messages());
  }
}

TEST(Launch, AFindingNamesTheFirstWorkgroupAtAnyThreadCount) {
  const auto kernel = assemble("v_lshl_add_u32 v2, s2, 8, v1\n global_load_dword v3, v2, s[4:5]");
  for (const unsigned threads : {1, 2, 7}) {
    const Ran ran = run_kernel(kernel, {.workgroups = 900, .settings = {.threads = threads}});
    EXPECT_THAT(ran.messages(), HasSubstr("workgroup (16, 0, 0)"));
  }
}

TEST(Launch, AStoredTaintHasOneStoryAtAnyThreadCount) {
  const auto kernel = assemble(R"(
    s_mov_b64 exec, 1
    s_lshl_b32 s20, s2, 2
    v_mov_b32 v2, s20
    .rept 200
    v_add_u32 v4, v0, v0
    .endr
    global_store_dword v2, v3, s[6:7])");
  const auto messages = [&](unsigned threads) {
    return run_kernel(kernel, {.output_words = 16, .workgroups = 16, .settings = {.threads = threads}}).messages();
  };
  const std::string alone = messages(1);
  EXPECT_THAT(alone, HasSubstr("never written"));
  for (int repeat = 0; repeat < 20; ++repeat) EXPECT_EQ(messages(7), alone);
}

TEST(Launch, AWorkgroupMayWaitForALaterOne) {
  const Ran ran =
      run_kernel(compile_hip(R"(extern "C" __global__ void test(const unsigned*, unsigned* out, unsigned* work) {
    if (threadIdx.x != 0) return;
    work[1 + blockIdx.x] = blockIdx.x + 1;
    __threadfence();
    atomicAdd(work, 1);
    while (atomicAdd(work, 0) != gridDim.x) {}
    __threadfence();
    out[blockIdx.x] = work[gridDim.x - blockIdx.x];
  })"),
                 {.output_words = 5, .workgroups = 5});
  EXPECT_THAT(ran.output, ElementsAre(5, 4, 3, 2, 1));
  EXPECT_THAT(ran.messages(), "");
}

TEST(Launch, ASampleTakesBothEndsOfTheGrid) {
  const Ran ran = run_kernel(assemble("v_lshlrev_b32 v2, 2, s2\n v_mov_b32 v3, 1\n global_store_dword v2, v3, s[6:7]"),
                             {.output_words = 100, .workgroups = 100, .settings = {.sample_workgroups = 8}});
  EXPECT_EQ(std::ranges::count(ran.output, 1), 8);
  EXPECT_THAT((Words{ran.output[0], ran.output[1], ran.output[98], ran.output[99]}), ::testing::Each(1));
}

TEST(Launch, APatchReplacesAnInstruction) {
  const auto kernel = assemble("v_mov_b32 v2, 1\n global_store_dword v1, v2, s[6:7]");
  EXPECT_EQ(run_kernel(kernel, {.settings = {.patches = {{"test", 28, "v_mov_b32_e32 v2, 0x1234"}}}}).output[0],
            0x1234);
}

}  // namespace
}  // namespace mxv::testing
