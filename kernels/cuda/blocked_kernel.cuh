// For many rows of A, which `slab_kernel` has converted. The copy engine brings its slabs into a ring in shared memory,
// while the four warps of a warpgroup convert 16 rows of B each in their registers and together feed the warpgroup MMA.
// A warpgroup waits for its own MMAs, so a multiprocessor needs three or four to stay busy. They can be those of
// several blocks, or lie side by side on one ring, or split K and add their sums in shared memory.
#pragma once

#include "kernels/cuda/block_work.cuh"
#include "kernels/cuda/convert_kernels.cuh"

namespace mxv::cuda {

/// A block computes 64 rows by kAbreast times 64 columns of C. It cuts K into kParts, each with kAbreast warpgroups,
/// a ring, and a warp that fills it.
template <int kAbreast, int kParts>
struct Blocked {
  static constexpr int kWarps = 4;  ///< In a warpgroup.
  static constexpr int kTiles = kAbreast * kWarps;
  static constexpr int kConsumers = kTiles * kParts;
  static constexpr int kThreads = (kConsumers + kParts) * kLanes;
  static constexpr int kResidentBlocks = 4 / (kAbreast * kParts);
  static constexpr int kBatch = 2;  ///< The steps in a stage, and between two waits for the tensor cores.
  static constexpr int kStages = kAbreast == 1 ? 2 : 4;
  static constexpr int kPrefetchSteps = 12 / kParts;  ///< More would hold up the loads of `slab_kernel`.
  static constexpr int kGroups = Slab::kGroups;
  static constexpr int kShare = kGroups / kParts;
  using Work = BlockWork<kTiles, kGroups, kShare, /*kCanSplit=*/kParts == 1>;
  static_assert((kAbreast == 1 || kParts == 1) && kStages * kBatch % kPeriod == 0);

  /// The first numbers of the barriers among threads.
  static constexpr unsigned kTurns = 1, kPartsDone = kTurns + kAbreast, kTilesDone = kPartsDone + kParts;

  struct alignas(128) Ring {
    Slab stages[kStages][kBatch];
    Barrier filled[kStages];
    Barrier drained[kStages];
  };

  struct Shared {
    Ring rings[kParts];
  };

  /// Once a part has finished, its sums take the place of its stages.
  __device__ static auto& sums_in(Ring& ring) {
    using Sums = float4[kTiles][kGroups][kLanes];
    static_assert(sizeof(Sums) <= sizeof(Ring::stages));
    return *reinterpret_cast<Sums*>(ring.stages);
  }

  __device__ static void produce(const Slab* slabs, unsigned steps, Ring& ring) {
    publish_barriers();
    settle(digest_of(slabs) ^ steps ^ shared_address(&ring));
    follow_previous_kernel();
#pragma unroll 1
    for (unsigned batch = 0; batch * kBatch < steps; ++batch) {
      const unsigned stage = batch % kStages;
      // Later copies would hold up the first, and the first loads of B.
      if (batch == 1) ring.filled[0].wait(0);
      if (batch >= kStages) ring.drained[stage].wait(batch / kStages - 1);
      if (!is_elected()) continue;
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        // A step past the end repeats the last, since the zeros that it meets must meet finite values.
        copy_in_bulk(ring.stages[stage][i], slabs[min(batch * kBatch + i, steps - 1)], ring.filled[stage]);
      }
    }
  }

  using Loaded = ShuffledB::Loaded[kBatch];
  using Rows = Fragment[kBatch][2];

  __device__ static void load(const ShuffledB& b, int ahead, int steps, Loaded& loaded) {
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (ahead + i < steps) loaded[i] = b.load(ahead + i);
    }
  }

  template <Range kRange>
  __device__ static void expand(const Loaded& loaded, Rows& rows) {
#pragma unroll
    for (int i = 0; i < 2 * kBatch; ++i) rows[i / 2][i % 2] = dequantize<kRange>(loaded[i / 2].groups[i % 2]);
  }

  /// Zeros stand in for the second step unless the batch is `whole`.
  __device__ static void convert(Loaded& loaded, bool whole, Rows& rows) {
    const uint32_t largest_scale = max(loaded[0].largest_scale(), loaded[1].largest_scale());
    if (__any_sync(kAllLanes, !whole | (largest_scale > kLargestUsualScale))) [[unlikely]] {
      if (!whole) loaded[1] = {};
      expand<Range::any>(loaded, rows);
    } else {
      expand<Range::usual>(loaded, rows);
    }
  }

  __device__ static void start_mmas(const Rows& rows, uint32_t stage, float4 (&sums)[kGroups]) {
    // Otherwise each MMA's offset is added to the stage's in a different way, and by more instructions.
    asm volatile("" : "+r"(stage));
    begin_warpgroup_mmas();
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
#pragma unroll
      for (int p = 0; p < kPairs; p += 2) {
        const uint32_t columns = stage + (i * kGroups * kPairs + p) * kMatrixUnits;
        warpgroup_mma<kPairs>(sums, &rows[i][0].pairs[p], &rows[i][1].pairs[p], columns);
      }
    }
    end_warpgroup_mmas();
  }

  /// Warpgroups side by side start one after another, by their `turn`, and so end a little apart.
  __device__ static void consume(ShuffledB b, int steps, unsigned turn, Ring& ring, float4 (&sums)[kGroups]) {
    constexpr int kTwoWarpgroups = 2 * kWarps * kLanes;
    constexpr uint32_t kStageUnits = kBatch * kGroups * kPairs * kMatrixUnits;
    const uint32_t stages = describe_matrices(ring.stages);
    settle(b.digest() ^ steps ^ stages);
    follow_previous_kernel();
    Loaded loaded = {};
    load(b, 0, steps, loaded);
#pragma unroll 1
    for (unsigned batch = 0; steps > 0; batch += kPeriod / kBatch, steps -= kPeriod, b.skip(kPeriod)) {
#pragma unroll
      for (int i = 0; i < kPeriod; i += kBatch) {
        if (i > 0 && i >= steps) break;
        const unsigned stage = batch % kStages + i / kBatch;
        Rows rows;
        convert(loaded, i + 1 < steps, rows);
        const bool takes_turn = kAbreast > 1 && i == 0 && batch == 0;
        if (takes_turn && turn > 0) wait_for_threads<kTwoWarpgroups>(kTurns + turn);
        ring.filled[stage].wait(batch / kStages);
        start_mmas(rows, stages + stage * kStageUnits, sums);
        load(b, i + kBatch, steps, loaded);
        if (takes_turn && turn + 1 < kAbreast) signal_to_threads<kTwoWarpgroups>(kTurns + turn + 1);
        wait_for_warpgroup_mmas(sums);
        ring.drained[stage].arrive();
      }
    }
  }

  /// Each part keeps one share of each tile, and gets the other parts' sums for it.
  __device__ static void add_parts(const Work& work, Shared& shared, unsigned part, unsigned tile,
                                   const float4 (&sums)[kGroups]) {
    // All the warps of a part must have read the last stage before any overwrites it.
    wait_for_threads<kTiles * kLanes>(kPartsDone + part);
    float4 totals[kShare];
#pragma unroll
    for (int g = 0; g < kGroups; ++g) {
      if (g / kShare == part) {
        totals[g % kShare] = sums[g];
      } else {
        sums_in(shared.rings[part])[tile][g][lane_id()] = sums[g];
      }
    }
    const typename Work::Outlet outlet = work.outlet(tile * kParts + part);
    settle(outlet.digest());
    wait_for_threads<kParts * kLanes>(kTilesDone + tile);
#pragma unroll
    for (int p = 0; p < kShare; ++p) {
#pragma unroll
      for (int other = 1; other < kParts; ++other) {
        totals[p] += sums_in(shared.rings[(part + other) % kParts])[tile][part * kShare + p][lane_id()];
      }
    }
    work.finish(outlet, totals);
  }

  __device__ static void run(const Problem<const Slab*>& problem, const Work& work, Shared& shared) {
    const unsigned warp = warp_id(), tile = warp % kTiles;
    const unsigned part = kParts == 1 ? 0 : warp < kConsumers ? warp / kTiles : warp - kConsumers;
    const unsigned steps_each = divide_up(work.steps(), kParts * kPeriod) * kPeriod;
    const unsigned skipped = min(part * steps_each, work.steps());
    const unsigned steps = kParts == 1 ? work.steps() : min(steps_each, work.steps() - skipped);
    const unsigned first_step = work.first_step() + skipped;
    Ring& ring = shared.rings[part];
    if (warp < kConsumers && tile < kStages && is_elected()) {
      ring.filled[tile].init(kBatch);
      ring.drained[tile].init(kTiles);
    }
    __syncthreads();
    work.join_cluster();
    if (warp >= kConsumers) {
      const size_t first = size_t{work.first_m() / Slab::kRows} * (problem.k / kStep) + first_step;
      return produce(problem.a + first, steps, ring);
    }

    const unsigned ahead = min(steps, kPrefetchSteps);
    if (work.first_m() == 0 && ahead > 0 && is_elected())
      problem.b.prefetch(work.b_row(tile), first_step, ahead, problem.k);
    const ShuffledB b = problem.b.reader(work.b_row(tile), first_step, problem.k);
    float4 sums[kGroups] = {};
    if constexpr (kParts == 1) {
      const typename Work::Outlet outlet = work.outlet(tile);
      settle(outlet.digest());
      // The first block of a cluster owns the first tiles. The warpgroups that have sums to send go first.
      const unsigned turn = work.rank() == 0 ? kAbreast - 1 - warp / kWarps : warp / kWarps;
      consume(b, steps, turn, ring, sums);
      work.finish(outlet, sums);
    } else {
      consume(b, steps, 0, ring, sums);
      add_parts(work, shared, part, tile, sums);
    }
  }
};

}  // namespace mxv::cuda
