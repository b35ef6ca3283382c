#include <gmock/gmock.h>

#include "sanitizer/twins.hpp"

namespace mxv::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<Twins> rule_twins() {
  const std::vector<std::string> misaligned{"misaligned"};
  const std::vector<std::string> undefined{"uninitialized"};
  const Scene unwritten{.zero_workspace = false};
  const auto times_zero = [](const std::string& scale) {
    return "unsigned s = work[t] & 255; asm volatile(\"\" : \"+v\"(s)); using Codes = int "
           "__attribute__((ext_vector_type(8)));"
           "float __attribute__((ext_vector_type(4))) sums = {}; Codes zeros = {}; asm volatile(\"\" : \"+v\"(zeros));"
           "out[t] = __float_as_uint(__builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(zeros, zeros, sums, 4, 4, 0, " +
           scale + ", 0, in[t])[0]);";
  };
  return {
      {"GlobalAtomic", misaligned, "work+2 is not aligned to 4",
       "atomicAdd((unsigned*)((char*)work + {{2|4}} * in[0]), 1);"},
      {"WideLdsAtomic", misaligned, "LDS+4 is not aligned to 8", "v_mov_b32 v2, {{4|8}}\n ds_add_u64 v2, v[0:1]"},
      {"TransposingRead", misaligned, "a transposing read",
       "v_lshlrev_b32 v2, 3, v0\n ds_read_b64_tr_b8 v[4:5], v2 offset:{{2|8}}"},
      {"ConversionOverItsSource",
       {"hazard"},
       "must not share a register",
       "v_cvt_scalef32_2xpk16_fp6_f32 {{v[6:11]|v[2:7]}}, v[8:23], v[24:39], 1.0"},
      {"AClampedScale", undefined, "never written", times_zero("min(s, {{255u|254u}}) "), unwritten},
      {"ASelectedScale", undefined, "never written", times_zero("s == {{7|255}} ? 0 : s"), unwritten},
      {"AClampedValueIsStillUndefined", undefined, "never written", "out[t] = min({{work|in}}[t], 254u);", unwritten},
      {"ANarrowAtomicBesideUnwrittenBytes", undefined, "never written", R"(auto* half = (unsigned short*)(work + t);
        {{|__hip_atomic_store(half, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);}}
        out[t] = __hip_atomic_fetch_add(half, in[t], __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);)",
       unwritten},
  };
}

INSTANTIATE_TEST_SUITE_P(Rules, Diagnostic, ::testing::ValuesIn(rule_twins()), name_of_twins);

TEST(StrayLoad, IsAnErrorOnceItLeavesTheGranule) {
  const auto kinds_at = [](int offset) {
    const std::string load = "global_load_dword v2, v1, s[4:5] offset:" + std::to_string(offset);
    return run_kernel(assemble(load), {.input = Words(65, 1)}).kinds();
  };
  EXPECT_THAT(kinds_at(4), ElementsAre());
  EXPECT_THAT(kinds_at(256), ElementsAre("out-of-bounds?"));
  EXPECT_THAT(kinds_at(260), ElementsAre("out-of-bounds"));
  EXPECT_THAT(kinds_at(-4), ElementsAre("out-of-bounds"));
}

TEST(DeviceVariable, AnOverrunIntoTheNextIsFound) {
  const auto code = compile_hip(R"(__device__ unsigned first[64], second[64];
    extern "C" __global__ void test(const unsigned* in, unsigned* out, unsigned*) {
      first[threadIdx.x + in[0]] = 1;
      second[threadIdx.x] = 2;
      __syncthreads();
      const unsigned* either = in[1] ? first : second;
      for (const unsigned each : first) out[threadIdx.x] = each + either[threadIdx.x];
    })");
  EXPECT_EQ(run_kernel(code, {.input = {0, 0}}).messages(), "");
  EXPECT_THAT(run_kernel(code, {.input = {9, 0}}).messages(), HasSubstr("first+256, 4 bytes past its 256 bytes"));
}

TEST(MissingWait, OneWaitIsOneFinding) {
  std::string code;
  for (int each = 2; each < 10; ++each) code += "global_load_dword v" + std::to_string(each) + ", v1, s[4:5]\n";
  for (int each = 2; each < 10; ++each) code += "v_mov_b32 v20, v" + std::to_string(each) + "\n";
  const Ran ran = run_kernel(assemble(code));
  EXPECT_EQ(ran.findings.size(), 1);
  EXPECT_THAT(ran.messages(), HasSubstr("likewise at 7 more places"));
}

}  // namespace
}  // namespace mxv::testing
