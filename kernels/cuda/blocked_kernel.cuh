// For many rows of A, which `slab_kernel` has converted. The copy engine brings its slabs into a ring in shared memory,
// while four consumer warps convert 16 rows of B each in their registers and together feed the warpgroup MMA. The
// blocks that share a multiprocessor fill one another's waits.
#pragma once

#include "kernels/cuda/block_work.cuh"
#include "kernels/cuda/convert_kernels.cuh"

namespace mxv::cuda {

struct Blocked {
  static constexpr int kConsumers = 4;
  static constexpr int kThreads = (kConsumers + 1) * kLanes;
  static constexpr int kResidentBlocks = 4;
  static constexpr int kStages = kPeriod;
  static constexpr int kDepth = 2;  ///< How many steps ahead B is loaded.
  using Work = BlockWork<kConsumers, Slab::kGroups, Slab::kGroups>;

  struct alignas(128) Shared {
    Slab ring[kStages];
    Barrier filled[kStages];
    Barrier drained[kStages];
  };

  __device__ static void produce(const Slab* slabs, unsigned steps, Shared& shared) {
    follow_previous_kernel();
#pragma unroll 1
    for (unsigned step = 0; step < steps; ++step) {
      const unsigned stage = step % kStages;
      if (step >= kStages) shared.drained[stage].wait(step / kStages - 1);
      if (lane_id() == 0) copy_in_bulk(shared.ring[stage], slabs[step], shared.filled[stage]);
    }
  }

  __device__ static void consume(ShuffledB b, unsigned steps, Shared& shared, float4 (&sums)[Slab::kGroups]) {
    constexpr uint32_t kMatrixBytes = kLanes * sizeof(Pair);
    const uint32_t ring = matrix_address(shared.ring);
    ShuffledB::Loaded loaded[kDepth];
    follow_previous_kernel();
#pragma unroll
    for (int d = 0; d < kDepth; ++d) {
      if (d < steps) loaded[d] = b.load(d);
    }
#pragma unroll 1
    for (unsigned lap = 0; lap * kStages < steps; ++lap, b.skip(kStages)) {
      const unsigned left = steps - lap * kStages;
#pragma unroll
      for (int stage = 0; stage < kStages; ++stage) {
        if (stage > 0 && stage >= left) continue;
        Fragment rows[2];
        dequantize(loaded[stage % kDepth].groups, rows);
        if (stage + kDepth < left) loaded[stage % kDepth] = b.load(stage + kDepth);
        shared.filled[stage].wait(lap);
        begin_warpgroup_mmas();
#pragma unroll
        for (int p = 0; p < kPairs; p += 2) {
          const uint32_t columns = ring + (stage * sizeof(Slab) + p * kMatrixBytes) / 16;
          warpgroup_mma<kMatrixBytes, kPairs * kMatrixBytes>(sums, &rows[0].pairs[p], &rows[1].pairs[p], columns);
        }
        finish_warpgroup_mmas(sums);
        shared.drained[stage].arrive();
      }
    }
  }

  __device__ static void run(const Problem<const Slab*>& problem, const Work& work, Shared& shared) {
    if (threadIdx.x == 0) {
#pragma unroll
      for (int stage = 0; stage < kStages; ++stage) {
        shared.filled[stage].init(1);
        shared.drained[stage].init(kConsumers);
      }
      publish_barriers();
    }
    __syncthreads();
    const unsigned warp = warp_id();
    if (warp == kConsumers) {
      const size_t first = size_t{work.first_m() / Slab::kRows} * (problem.k / kStep) + work.first_step();
      produce(problem.a + first, work.steps(), shared);
      work.join_cluster();
    } else {
      float4 sums[Slab::kGroups] = {};
      consume(problem.b.reader(work.b_row(warp), work.first_step(), problem.k), work.steps(), shared, sums);
      work.join_cluster();
      work.finish(warp, sums);
    }
  }
};

}  // namespace mxv::cuda
