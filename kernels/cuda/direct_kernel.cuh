// For few rows of A, where latency is all. Operands go from global memory straight to the registers of a warp-wide
// MMA. Every warp computes the block's whole tile over its own steps of K, so no element is converted twice.
#pragma once

#include "kernels/cuda/block_work.cuh"

namespace mxv::cuda {

template <int kTiles, int kGroups, int kWarps>
struct Direct {
  static constexpr int kThreads = kWarps * kLanes;
  static constexpr int kResidentBlocks = 1;
  static constexpr int kShare = kTiles * kGroups <= kWarps ? 1 : kGroups;
  using Work = BlockWork<kTiles, kGroups, kShare>;
  static_assert(kWarps % kPeriod == 0 && Work::kShares <= kWarps);

  struct alignas(128) Shared {
    float4 sums[kWarps][Work::kPatches][kLanes];
  };

  /// Each operand is loaded again as soon as it has been converted, a whole step before it is needed.
  template <class A>
  __device__ static void accumulate(const Problem<A>& problem, const Work& work, unsigned warp,
                                    float4 (&sums)[Work::kPatches]) {
    A a[kGroups];
    ShuffledB b[kTiles];
#pragma unroll
    for (int g = 0; g < kGroups; ++g) a[g] = problem.a.reader(work.a_row(g), work.first_step() + warp, problem.k);
#pragma unroll
    for (int t = 0; t < kTiles; ++t) b[t] = problem.b.reader(work.b_row(t), work.first_step() + warp, problem.k);
    follow_previous_kernel();
    if (warp >= work.steps()) return;

    typename A::Loaded loaded_a[kGroups];
    ShuffledB::Loaded loaded_b[kTiles];
#pragma unroll
    for (int g = 0; g < kGroups; ++g) loaded_a[g] = a[g].load();
#pragma unroll
    for (int t = 0; t < kTiles; ++t) loaded_b[t] = b[t].load();
#pragma unroll 1
    for (unsigned step = warp; step < work.steps(); step += kWarps) {
      const bool more = step + kWarps < work.steps();
      Fragment columns[kGroups];
#pragma unroll
      for (int g = 0; g < kGroups; ++g) {
        columns[g] = A::expand(loaded_a[g]);
        a[g].skip(kWarps);
        if (more) loaded_a[g] = a[g].load();
      }
#pragma unroll
      for (int t = 0; t < kTiles; ++t) {
        Fragment rows[2];
        dequantize(loaded_b[t].groups, rows);
        b[t].skip(kWarps);
        if (more) loaded_b[t] = b[t].load();
#pragma unroll
        for (int p = 0; p < kPairs; p += 2) {
#pragma unroll
          for (int g = 0; g < kGroups; ++g) {
            warp_mma(sums[t * kGroups + g], &rows[0].pairs[p], &rows[1].pairs[p], &columns[g].pairs[p]);
          }
        }
      }
    }
  }

  template <class A>
  __device__ static void run(const Problem<A>& problem, const Work& work, Shared& shared) {
    const unsigned warp = warp_id();
    float4 sums[Work::kPatches] = {};
    accumulate(problem, work, warp, sums);
#pragma unroll
    for (int patch = 0; patch < Work::kPatches; ++patch) shared.sums[warp][patch][lane_id()] = sums[patch];
    work.join_cluster();
    __syncthreads();
    if (warp >= Work::kShares) return;

    float4 totals[kShare];
#pragma unroll
    for (int p = 0; p < kShare; ++p) {
      totals[p] = shared.sums[0][warp * kShare + p][lane_id()];
#pragma unroll
      for (int w = 1; w < kWarps; ++w) totals[p] += shared.sums[w][warp * kShare + p][lane_id()];
    }
    work.finish(warp, totals);
  }
};

}  // namespace mxv::cuda
