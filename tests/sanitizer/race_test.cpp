#include "sanitizer/twins.hpp"

namespace mxv::testing {
namespace {

std::vector<Twins> lds_twins() {
  const std::vector<std::string> error{"lds-race"};
  const Scene two_waves{.output_words = 128, .threads = 128};
  const std::string racing_read = R"(
    ds_write_b32 v1, v0
    s_waitcnt lgkmcnt(0)
    {{|s_barrier}}
    v_xor_b32 v2, 256, v1
    ds_read_b32 v3, v2
    s_waitcnt lgkmcnt(0))";
  return {
      {"ReadAfterWrite", error, "(test.hip:3)", R"(__shared__ unsigned s[64];
        if (t < 64) s[t] = in[t]; {{|__syncthreads();}}
        out[t] = s[63 - t % 64];)",
       two_waves},
      {"WriteAfterRead", error, "with no barrier between them", R"(
        ds_write_b32 v1, v0
        s_waitcnt lgkmcnt(0)
        s_barrier
        v_xor_b32 v2, 256, v1
        ds_read_b32 v3, v2
        s_waitcnt lgkmcnt(0)
        {{|s_barrier}}
        ds_write_b32 v1, v1
        v_mov_b32 v4, v3)",
       two_waves},
      {"AValueUsedBeforeTheRaceIsSeen", error, "with no barrier between them", R"(
        ds_write_b32 v1, v0
        s_waitcnt lgkmcnt(0)
        s_barrier
        v_xor_b32 v2, 256, v1
        ds_read_b32 v3, v2
        s_waitcnt lgkmcnt(0)
        v_mov_b32 v4, v3
        v_mov_b32 v3, 0
        {{|s_barrier}}
        ds_write_b32 v1, v1)",
       two_waves},
      {"AValueThatSurvivesInSomeLanes", error, "with no barrier between them", R"(
        ds_write_b32 v1, v0
        s_waitcnt lgkmcnt(0)
        {{|s_barrier}}
        v_xor_b32 v2, 256, v1
        ds_read_b32 v3, v2
        s_waitcnt lgkmcnt(0)
        s_mov_b64 exec, 1
        v_mov_b32 v3, 0
        s_mov_b64 exec, -1
        v_mov_b32 v4, v3)",
       two_waves},
      {"AValueThatASecondReadLeavesInSomeLanes", error, "with no barrier between them", racing_read + R"(
        s_mov_b64 exec, 1
        ds_read_b32 v3, v1
        s_mov_b64 exec, -1
        s_waitcnt lgkmcnt(0)
        v_mov_b32 v4, v3)",
       two_waves},
      {"AValueThatAReadOfAHalfMayLeave", error, "with no barrier between them", racing_read + R"(
        ds_read_u16_d16_hi v3, v1
        s_waitcnt lgkmcnt(0)
        v_mov_b32 v4, v3)",
       two_waves},
      {"AValueOfWhichAByteIsReplaced", error, "with no barrier between them", racing_read + R"(
        v_mov_b32_sdwa v3, v0 dst_sel:BYTE_0 dst_unused:UNUSED_PRESERVE
        s_nop 0
        v_mov_b32 v4, v3)",
       two_waves},
      {"ARaceOfOneAccessAmongHundreds", error, "LDS+1100", R"(
        v_lshrrev_b32 v3, 6, v0
        v_mul_u32_u24 v2, {{1100|1200}}, v3
        s_mov_b32 s20, 0
      again:
        ds_write_b32 v2, v3
        v_add_u32 v2, 4, v2
        s_add_u32 s20, s20, 1
        s_cmp_lt_u32 s20, 276
        s_cbranch_scc1 again)",
       two_waves},
      {"AUsedReadIsNotHiddenByItsRepeat", error, "with no barrier between them", R"(
        ds_write_b32 v1, v0
        s_waitcnt lgkmcnt(0)
        s_barrier
        v_cmp_gt_u32 vcc, 64, v0
        s_cbranch_vccz second_wave
        ds_read_b32 v3, v1 offset:256
        s_waitcnt lgkmcnt(0)
        v_mov_b32 v4, v3
        ds_read_b32 v3, v1 offset:256
        s_waitcnt lgkmcnt(0)
      second_wave:
        {{|s_barrier}}
        ds_write_b32 v1, v1)",
       two_waves},
      {"AReadThatIsNeverUsedIsAWarning",
       {"lds-race?"},
       "the value that is read is never used",
       R"(
        ds_write_b32 v1, v0
        s_waitcnt lgkmcnt(0)
        s_barrier
        v_xor_b32 v2, 256, v1
        ds_read_b32 v3, v2
        s_waitcnt lgkmcnt(0)
        v_mov_b32 v3, 0
        v_mov_b32 v4, v3
        {{|s_barrier}}
        ds_write_b32 v1, v1)",
       two_waves},
      {"ABarrierWaitsForNothing", error, "did not wait for its write before the barrier", R"(
        ds_write_b32 v1, v0
        s_barrier
        s_waitcnt lgkmcnt(0)
        {{|s_barrier}}
        v_xor_b32 v2, 256, v1
        ds_read_b32 v3, v2)",
       two_waves},
      {"WavesMayShareADwordByBytes", error, "writes LDS+0", R"(
        v_and_b32 v2, 252, v1
        v_lshrrev_b32 v3, {{7|6}}, v0
        v_add_u32 v2, v2, v3
        ds_write_b8 v2, v0)",
       two_waves},
      {"AtomicsDoNotRace", error, "atomically updates", R"(__shared__ unsigned sum;
        if (t == 0) sum = 0;
        __syncthreads();
        atomicAdd(&sum, in[t]); {{|__syncthreads();}}
        out[t] = sum;)",
       two_waves},
      {"TheSameValueIsNoRace", error, "writes LDS+1", R"(
        v_and_b32 v2, 252, v1
        ds_write_b32 v2, {{v1|v2}}
        ds_read_b32 v3, v2)",
       two_waves},
      {"AFlagOrdersWaves", error, "with no barrier between them", R"(__shared__ unsigned s[64], flag;
        if (t == 0) flag = 0;
        __syncthreads();
        if (t < 64) { s[t] = in[t]; work[t] = 3; __hip_atomic_store(&flag, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_WORKGROUP); }
        else { {{|while (!__hip_atomic_load(&flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP)) {} }}
               out[t - 64] = s[t - 64] {{|+ work[t - 64]}}; })",
       two_waves},
      {"AFlagOrdersOnlyWhatCameBeforeIt", error, "reads LDS+", R"(__shared__ unsigned s[64], flag;
        if (t == 0) flag = 0;
        __syncthreads();
        if (t >= 64) { {{|s[t - 64] = 1;}} atomicAdd(&flag, 1); __threadfence_block(); {{s[t - 64] = 1;|}} }
        else { while (__hip_atomic_load(&flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP) < 64) {} out[t] = s[t]; })",
       two_waves},
      {"ASearchIsNoFlag", error, "reads LDS+", R"(__shared__ unsigned s[64];
        if (t < 64) s[t] = in[t] * t; {{|__syncthreads();}}
        unsigned at = 0;
        while (s[at] < t % 32) ++at;
        out[t] = at;)",
       two_waves},
      {"AmongManyAccesses", error, "LDS+256", R"(
        v_lshrrev_b32 v2, 6, v0
        v_lshlrev_b32 v2, 2, v2
        s_mov_b32 s10, 0
      again:
        ds_write_b32 v2, v0
        v_add_u32 v2, 8, v2
        s_add_u32 s10, s10, 1
        s_cmp_lt_u32 s10, 100
        s_cbranch_scc1 again
        v_mov_b32 v2, {{256|2048}}
        ds_read_b32 v3, v2
        s_waitcnt lgkmcnt(0)
        v_mov_b32 v4, v3)",
       two_waves},
  };
}

std::vector<Twins> global_twins() {
  const std::vector<std::string> error{"global-race"};
  const Scene four_groups{.output_words = 256, .workgroups = 4};
  const Scene wide_groups{.output_words = 128, .workgroups = 4, .threads = 128};
  return {
      {"TwoWorkgroupsWrite", error, "one workgroup writes out+252 and another writes it",
       "out[group * {{63|64}} + t] = group;", four_groups},
      {"TheSameValueIsNoRace", error, "writes out+0", "out[t] = 5 {{+ group|}};", four_groups},
      {"ClearingBesideAtomics", error, "atomically updates work+0", R"(
        {{if (group == 0) work[t] = 0;|}}
        atomicAdd(&work[t], in[t]);)",
       four_groups},
      {"ReadingASumThatOthersAddTo", error, "another atomically updates it", R"(
        atomicAdd(&work[t], in[t]); asm volatile("" ::: "memory");
        if (group == 3) out[t] = work[t + {{0|64}}];)",
       four_groups},
      {"ReadingWhatALaterWorkgroupWrites", error, "and another reads it", R"(
        out[group * 64 + t] = work[(group + {{1|0}}) * 64 + t];
        work[group * 64 + t] = 7;)",
       four_groups},
      {"AnUpdateInPlaceOfWhatAnotherWaveReads",
       error,
       "one wave",
       "const unsigned old = work[t] + work[t ^ {{64|1}}]; work[t] = old + 1; out[t] = in[t];",
       {.output_words = 128, .threads = 128}},
      {"AnUpdateInPlaceOfWhatAnEarlierWorkgroupWrote", error, "reads work+0 and another writes it",
       "work[group * 64 + t] += work[{{0|512}} + t] + 1;", four_groups},
      {"AByteInsideAnEarlierWideStore", error, "writes work+1005 and another writes it", R"(
        if (group == 0) reinterpret_cast<unsigned __attribute__((ext_vector_type(4)))*>(work)[t % 63] = 1;
        if (group == 1 && t == 0) reinterpret_cast<char*>(work)[{{1005|1008}}] = 9;
        atomicAdd(work + 512, 1);)",
       four_groups},
      {"AWideLoadOverAnEarlierByte", error, "reads work+23 and another writes it", R"(
        if (group == 0 && t == 0) reinterpret_cast<char*>(work)[{{23|32}}] = 9;
        if (group == 1) out[t] = __builtin_popcountll(reinterpret_cast<unsigned long*>(work)[t % 4]);)",
       four_groups},
      {"OneChangedByteOfADwordIsAnError", error, "writes out+2 and another writes it",
       "out[group * {{0|64}} + t] = 5 | group << 16;", four_groups},
      {"TwoWavesNeedABarrier",
       error,
       "one wave",
       R"(
        work[t] = t + 1; {{asm volatile("" ::: "memory");|__syncthreads();}}
        out[t] = work[127 - t];)",
       {.output_words = 128, .threads = 128}},
      {"TheLastWorkgroupReduces", error, "no fence and atomic between them", R"(__shared__ bool last;
        work[128 * (1 + group) + t] = in[t]; {{|__threadfence();}}
        __syncthreads();
        if (t == 0) last = atomicAdd(work, 1) == 3;
        __syncthreads();
        __threadfence();
        if (last) out[t] = work[255 - t] + work[383 - t] + work[511 - t] + work[639 - t];)",
       wide_groups},
      {"OneThreadMayFenceForAll", error, "against", R"hip(__shared__ bool last;
        work[128 * (1 + group) + t] = in[t]; {{|__syncthreads();}}
        if (t == 0) { __threadfence(); asm volatile("s_waitcnt vmcnt(0)" ::: "memory"); }
        if (t == 0) last = __hip_atomic_fetch_add(work, 1, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT) == 3;
        __syncthreads();
        if (last) out[t] = work[255 - t] + work[383 - t] + work[511 - t] + work[639 - t];)hip",
       wide_groups},
      {"TheCounterMustBeTheSame", error, "reads work+", R"(
        if (group == 0) { work[64 + t] = 1; __threadfence(); atomicAdd(work, 1); }
        if (group == 3 && atomicAdd(&work[{{1|0}}], 0) < 100) { __threadfence(); out[t] = work[64 + t]; })",
       four_groups},
      {"VolatileDataNeedsAFlag", error, "depends on which comes first", R"(
        volatile unsigned* shared = work;
        if (group == 0) shared[t] = in[t];
        if (group == 3) out[t] = shared[t + {{0|64}}] + 1;)",
       four_groups},
      {"ExchangesMayAllLeaveOneValue", error, "depends on which comes first", "atomicExch(&work[t], {{group|7}});",
       four_groups},
      {"AnExchangeDoesNotCommuteWithAdds", error, "depends on which comes first",
       "if (group == 0) {{atomicExch|atomicAdd}}(&work[t], in[t]); else atomicAdd(&work[t], in[t]);", four_groups},
      {"AVolatileCounterLosesUpdates", error, "depends on which comes first",
       "volatile unsigned* count = work; if (t == 0) {{*count = *count + 1|atomicAdd(work, 1)}};", four_groups},
      {"AVolatileHintIsNoRace", error, "another atomically updates it",
       "if (group == 3 && *({{|volatile}} unsigned*)work < 9) out[t] = 1; asm volatile(\"\" ::: \"memory\"); "
       "atomicMax(work, group);",
       four_groups},
      {"ALockOrdersWorkgroups", error, "no fence and atomic between them", R"(
        if (t == 0) {
          while (atomicCAS(work, 0, 1) != 0) {}
          __threadfence(); work[64] += in[0]; {{asm volatile("" ::: "memory");|__threadfence();}}
          atomicExch(work, 0);
        })",
       four_groups},
      {"ANarrowAtomicLeavesItsNeighbourAlone", error, "work+0", R"(auto* halves = (unsigned short*)work;
        if (group == 0 && t == 0) halves[{{0|1}}] = 7;
        if (group != 0 && t == 0) __hip_atomic_fetch_add(halves, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);)",
       four_groups},
  };
}

INSTANTIATE_TEST_SUITE_P(LdsRace, Diagnostic, ::testing::ValuesIn(lds_twins()), name_of_twins);
INSTANTIATE_TEST_SUITE_P(GlobalRace, Diagnostic, ::testing::ValuesIn(global_twins()), name_of_twins);

}  // namespace
}  // namespace mxv::testing
