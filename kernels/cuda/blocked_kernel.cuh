// For many rows of A, which `slab_kernel` has converted. The copy engine brings its slabs into a ring in shared memory,
// while the four warps of a warpgroup convert 16 rows of B each in their registers and together feed the warpgroup MMA.
// A warpgroup waits for its own MMAs, so a multiprocessor needs several to stay busy: those of several blocks where C
// has many tiles, and otherwise those of one block, which split its K and add their sums in shared memory.
#pragma once

#include "kernels/cuda/block_work.cuh"
#include "kernels/cuda/convert_kernels.cuh"

namespace mxv::cuda {

/// A block computes 64 by 64 outputs with kParts warpgroups, each of which has a ring and a warp that fills it.
template <int kParts>
struct Blocked {
  static constexpr int kWarps = 4;  ///< In a warpgroup.
  static constexpr int kConsumers = kWarps * kParts;
  static constexpr int kThreads = (kConsumers + kParts) * kLanes;
  static constexpr int kResidentBlocks = 4 / kParts;
  static constexpr int kStages = kParts == 1 ? 4 : 2;  ///< Longer rings leave too little L1 cache for B.
  static constexpr int kDepth = 2;                     ///< How many steps ahead B is loaded.
  static constexpr int kGroups = Slab::kGroups;
  static constexpr int kShare = kGroups / kParts;
  using Work = BlockWork<kWarps, kGroups, kShare>;
  static_assert(kPeriod % kStages == 0 && kPeriod % kDepth == 0);

  struct alignas(128) Ring {
    Slab stages[kStages];
    Barrier filled[kStages];
    Barrier drained[kStages];
  };

  struct Shared {
    Ring rings[kParts];
  };

  /// Once a warpgroup has finished, its sums take the place of its stages.
  using Sums = float4[Work::kPatches][kLanes];
  static_assert(sizeof(Sums) <= sizeof(Ring::stages));
  __device__ static Sums& sums_in(Ring& ring) { return *reinterpret_cast<Sums*>(ring.stages); }

  __device__ static void produce(const Slab* slabs, unsigned steps, Ring& ring) {
    follow_previous_kernel();
#pragma unroll 1
    for (unsigned step = 0; step < steps; ++step) {
      const unsigned stage = step % kStages;
      if (step >= kStages) ring.drained[stage].wait(step / kStages - 1);
      if (lane_id() == 0) copy_in_bulk(ring.stages[stage], slabs[step], ring.filled[stage]);
    }
  }

  /// B may be read before `slab_kernel` ends, since that lets this kernel start only once all earlier work has ended.
  __device__ static void consume(ShuffledB b, unsigned steps, Ring& ring, float4 (&sums)[kGroups]) {
    constexpr uint32_t kMatrixBytes = kLanes * sizeof(Pair);
    const uint32_t stages = matrix_address(ring.stages);
    ShuffledB::Loaded loaded[kDepth];
#pragma unroll
    for (int d = 0; d < kDepth; ++d) {
      if (d < steps) loaded[d] = b.load(d);
    }
    follow_previous_kernel();
#pragma unroll 1
    for (unsigned first = 0; first < steps; first += kPeriod, b.skip(kPeriod)) {
      const unsigned left = steps - first;
#pragma unroll
      for (int i = 0; i < kPeriod; ++i) {
        if (i > 0 && i >= left) continue;
        Fragment rows[2];
        dequantize(loaded[i % kDepth].groups, rows);
        if (i + kDepth < left) loaded[i % kDepth] = b.load(i + kDepth);
        ring.filled[i % kStages].wait((first + i) / kStages);
        begin_warpgroup_mmas();
#pragma unroll
        for (int p = 0; p < kPairs; p += 2) {
          const uint32_t columns = stages + (i % kStages * sizeof(Slab) + p * kMatrixBytes) / 16;
          warpgroup_mma<kMatrixBytes, kPairs * kMatrixBytes>(sums, &rows[0].pairs[p], &rows[1].pairs[p], columns);
        }
        finish_warpgroup_mmas(sums);
        ring.drained[i % kStages].arrive();
      }
    }
  }

  __device__ static void add_parts(const Work& work, Shared& shared, unsigned warp, const float4 (&sums)[kGroups]) {
    // All the warps of a warpgroup must have read the last stage before any overwrites it.
    wait_for_threads<kWarps * kLanes>(2 + warp / kWarps);
#pragma unroll
    for (int g = 0; g < kGroups; ++g)
      sums_in(shared.rings[warp / kWarps])[warp % kWarps * kGroups + g][lane_id()] = sums[g];
    wait_for_threads<kConsumers * kLanes>(1);

    float4 totals[kShare];
#pragma unroll
    for (int p = 0; p < kShare; ++p) {
      totals[p] = sums_in(shared.rings[0])[warp * kShare + p][lane_id()];
#pragma unroll
      for (int part = 1; part < kParts; ++part) totals[p] += sums_in(shared.rings[part])[warp * kShare + p][lane_id()];
    }
    work.finish(warp, totals);
  }

  __device__ static void run(const Problem<const Slab*>& problem, const Work& work, Shared& shared) {
    if (threadIdx.x < kParts * kStages) {
      Ring& ring = shared.rings[threadIdx.x / kStages];
      ring.filled[threadIdx.x % kStages].init(1);
      ring.drained[threadIdx.x % kStages].init(kWarps);
      publish_barriers();
    }
    __syncthreads();
    const unsigned warp = warp_id();
    const unsigned part = warp < kConsumers ? warp / kWarps : warp - kConsumers;
    const unsigned steps_each = divide_up(work.steps(), kParts * kPeriod) * kPeriod;
    const unsigned skipped = min(part * steps_each, work.steps());
    const unsigned steps = min(steps_each, work.steps() - skipped);
    const unsigned first_step = work.first_step() + skipped;
    if (warp >= kConsumers) {
      const size_t first = size_t{work.first_m() / Slab::kRows} * (problem.k / kStep) + first_step;
      produce(problem.a + first, steps, shared.rings[part]);
      return work.join_cluster();
    }
    float4 sums[kGroups] = {};
    consume(problem.b.reader(work.b_row(warp % kWarps), first_step, problem.k), steps, shared.rings[part], sums);
    work.join_cluster();
    if constexpr (kParts == 1) {
      work.finish(warp, sums);
    } else {
      add_parts(work, shared, warp, sums);
    }
  }
};

}  // namespace mxv::cuda
