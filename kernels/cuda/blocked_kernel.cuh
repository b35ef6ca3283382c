// For many rows of A, which `slab_kernel` has converted. The copy engine brings its slabs into a ring in shared memory,
// while the four warps of a warpgroup convert 16 rows of B each in their registers and together feed the warpgroup MMA.
// A multiprocessor needs three or four warpgroups to stay busy. They can be those of several blocks, or lie side by
// side, or split K and add their sums in shared memory.
#pragma once

#include "kernels/cuda/block_work.cuh"
#include "kernels/cuda/convert_kernels.cuh"

namespace mxv::cuda {

/// A block computes 64 rows by kAbreast times 64 columns of C. K passes through the ring in batches, which are dealt to
/// kParts in turn. Each part has kAbreast warpgroups, and one more warp fills the ring.
template <int kAbreast, int kParts>
struct Blocked {
  static constexpr int kWarps = 4;  ///< In a warpgroup.
  static constexpr int kWarpgroups = kAbreast * kParts;
  static constexpr int kTiles = kAbreast * kWarps;
  static constexpr int kConsumers = kWarpgroups * kWarps;
  static constexpr int kThreads = (kConsumers + 1) * kLanes;
  static constexpr int kResidentBlocks = 4 / kWarpgroups;
  static constexpr int kBatch = 2;  ///< The steps in a stage of the ring.
  static constexpr int kStages = kWarpgroups == 1 ? 3 : kParts == 1 ? 4 : 2 * kParts;
  static constexpr int kFirstBatches = kAbreast > 1 ? 2 : kParts;  ///< Copied at once. More would hold up the first.
  static constexpr int kGroups = Slab::kGroups;
  static constexpr int kShare = kParts > 1 ? kGroups / 2 : kGroups;
  using Work = BlockWork<kTiles, kGroups, kShare, /*kCanSplit=*/kParts == 1>;
  using Sums = float4[kGroups];
  static_assert((kAbreast == 1 || kParts == 1) && (kParts == 1 || kParts % 2 == 0));

  /// The first numbers of the barriers among threads. Each kind has one for every warpgroup, or for all but the first.
  static constexpr unsigned kTurns = 0, kVotes = kWarpgroups;
  static constexpr int kOneWarpgroup = kWarps * kLanes, kTwoWarpgroups = 2 * kOneWarpgroup;

  struct alignas(128) Shared {
    Slab stages[kStages][kBatch];
    float4 handed_on[kParts > 1 ? kTiles : 1][kParts > 1 ? kGroups : 1][kLanes];
    float4 handed_back[kParts > 1 ? kTiles : 1][kParts > 1 ? kShare : 1][kLanes];
    Barrier filled[kStages];
    Barrier drained[kStages];
    Barrier handed[kParts][kTiles];  ///< A warp has written the sums that it hands on or back.
  };

  /// `before_copying` gets a digest of the addresses.
  template <class Callback>
  __device__ static void fill(const Slab* slabs, unsigned steps, unsigned batch, Shared& shared,
                              Callback before_copying) {
    const unsigned stage = batch % kStages;
    // A step past the end repeats the last, since the zeros that it meets must meet finite values.
    const Slab* sources[kBatch] = {slabs + batch * kBatch, slabs + min(batch * kBatch + 1, steps - 1)};
    if (is_elected()) shared.filled[stage].arrive_expecting(sizeof(shared.stages[stage]));
    before_copying(digest_of(sources[0]) ^ digest_of(sources[1]) ^ shared_address(&shared));
    if (!is_elected()) return;
#pragma unroll
    for (int i = 0; i < kBatch; ++i) copy_in_bulk(shared.stages[stage][i], *sources[i], shared.filled[stage]);
  }

  __device__ static void produce(const Slab* slabs, unsigned steps, Shared& shared) {
    publish_barriers();
    fill(slabs, steps, 0, shared, [](uint32_t digest) {
      settle(digest);
      follow_previous_kernel();
    });
#pragma unroll 1
    for (unsigned batch = 1; batch * kBatch < steps; ++batch) {
      if (batch == kFirstBatches) shared.filled[0].wait(0);
      if (batch >= kStages) shared.drained[batch % kStages].wait(batch / kStages - 1);
      fill(slabs, steps, batch, shared, [](uint32_t) {});
    }
  }

  using Loaded = TileReader::Loaded[kBatch];

  /// A part's batches lie this many steps apart.
  static constexpr int kStride = kParts * kBatch;

  __device__ static void load(const TileReader& b, int ahead, int left, Loaded& loaded) {
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (i < left) loaded[i] = b.load(ahead + i);
    }
  }

  /// A word of each row is converted while the MMAs of the last word run. With longer runs of either, the two overlap
  /// less.
  template <Range kRange, class Callback>
  __device__ static void multiply_step(const TileReader::Measured& b, uint64_t slab, Sums& sums,
                                       Callback after_earlier_steps) {
    const Fragment upper = dequantize<kRange>(b.rows[0]), lower = dequantize<kRange>(b.rows[1]);
#pragma unroll
    for (int word = 0; word < 2; ++word) {
      begin_warpgroup_mmas();
#pragma unroll
      for (int p = word * kPairs / 2; p < (word + 1) * kPairs / 2; p += 2) {
        warpgroup_mma(sums, &upper.pairs[p], &lower.pairs[p], slab + p * kMatrixUnits);
      }
      end_warpgroup_mmas();
      wait_for_earlier_warpgroup_mmas();
      if (word == 0) after_earlier_steps();
    }
  }

  /// Two sets of registers take turns: one is loaded while the other is converted. `left` counts the block's steps
  /// from the part's first on.
  template <Range kRange>
  __device__ static void multiply(TileReader b, Loaded (&loaded)[2], unsigned part, int left, Shared& shared,
                                  Sums& sums) {
    constexpr uint32_t kSlabUnits = kGroups * kPairs * kMatrixUnits;
    const uint64_t stages = describe_matrices(shared.stages, kPairs);
#pragma unroll 1
    for (unsigned batch = part;; b.skip(2 * kStride)) {
#pragma unroll
      for (int set = 0; set < 2; ++set) {
        // Where a part has two stages, the compiler can know which is which.
        constexpr bool kTwoEach = kStages == 2 * kParts;
        const unsigned stage = kTwoEach ? part + set * kParts : batch % kStages;
        const unsigned last_stage = kTwoEach ? part + (1 - set) * kParts : (batch - kParts) % kStages;
        TileReader::Measured first = b.measure(loaded[set][0], set * kStride);
        TileReader::Measured second = b.measure(loaded[set][1], set * kStride + 1);
        // Zeros stand in for a step past the end.
        if (left < kBatch) second.rows[0].factor = second.rows[1].factor = 0;
        // A warp waits for all its loads at once. So it must have used the last ones before it starts the next.
        asm volatile("" : "+r"(first.rows[0].factor));
        shared.filled[stage].wait(batch / kStages);
        left -= kStride;
        load(b, (set + 1) * kStride, left, loaded[1 - set]);
        const uint64_t slabs = stages + stage * kBatch * kSlabUnits;
        multiply_step<kRange>(first, slabs, sums, [&] {
          if (set > 0 || batch >= kParts) shared.drained[last_stage].arrive();
        });
        multiply_step<kRange>(second, slabs + kSlabUnits, sums, [] {});
        batch += kParts;
        if (left <= 0) return wait_for_warpgroup_mmas(sums);
      }
    }
  }

  /// The warpgroups start one after another, by their `turn`, and so end a little apart.
  __device__ static void consume(const Problem<const Slab*>& problem, const Work& work, unsigned tile, unsigned part,
                                 unsigned turn, Shared& shared, Sums& sums) {
    const unsigned skipped = min(part * kBatch, work.steps() - 1);
    const int left = work.steps() - part * kBatch;
    const TileReader b(problem.b, work.b_row(tile), work.first_step() + skipped, problem.k);
    // A branch between the MMAs would be slow, so the warpgroup picks one conversion for all its steps.
    ScaleSurvey survey(problem.b.band(work.b_row(tile & ~1), work.first_step(), problem.k), work.steps(), skipped,
                       divide_up(kStride, kPeriod));
    Loaded loaded[2] = {};
    settle(b.digest() ^ survey.digest() ^ left);
    // Otherwise the sums are cleared later, on the critical path.
    wait_for_warpgroup_mmas(sums);
    begin_warpgroup_mmas();
    follow_previous_kernel();

    // Those side by side end further apart, so that the first one's sums have reached another block by the end.
    constexpr bool kWaitsForData = kAbreast > 1;
    const auto pass_turn = [&] {
      if (turn + 1 < kWarpgroups) signal_to_threads<kTwoWarpgroups>(kTurns + turn + 1);
    };
    if (turn > 0) wait_for_threads<kTwoWarpgroups>(kTurns + turn);
    load(b, 0, left, loaded[0]);
    if (!kWaitsForData) pass_turn();
    const bool unusual = any_of_threads<kOneWarpgroup>(kVotes + turn, survey.finds_unusual());
    if (kWaitsForData) pass_turn();

    if (kParts > 1 && left <= 0) return;
    if (!unusual) [[likely]] {
      multiply<Range::usual>(b, loaded, part, left, shared, sums);
    } else {
      multiply<Range::any>(b, loaded, part, left, shared, sums);
    }
  }

  /// The parts end one after another, so each hands its sums on to the next. The last two trade halves instead, and
  /// finish one each.
  __device__ static void add_parts(const Work& work, const typename Work::Outlet& outlet, unsigned tile, unsigned part,
                                   Shared& shared, Sums& sums) {
    float4* const on = &shared.handed_on[tile][0][lane_id()];
    float4* const back = &shared.handed_back[tile][0][lane_id()];
    if (part > 0 && part < kParts - 1) {
      shared.handed[part - 1][tile].wait(0);
#pragma unroll
      for (int g = 0; g < kGroups; ++g) sums[g] += on[g * kLanes];
    }
    if (part < kParts - 2) {
#pragma unroll
      for (int g = 0; g < kGroups; ++g) on[g * kLanes] = sums[g];
      return shared.handed[part][tile].arrive_from_each_lane();
    }
    const bool is_last = part == kParts - 1;
    float4 totals[kShare];
#pragma unroll
    for (int g = 0; g < kShare; ++g) {
      if (is_last) {
        back[g * kLanes] = sums[g];
      } else {
        on[g * kLanes] = sums[kShare + g];
      }
      totals[g] = is_last ? sums[kShare + g] : sums[g];
    }
    shared.handed[part][tile].arrive_from_each_lane();
    shared.handed[part ^ 1][tile].wait(0);
#pragma unroll
    for (int g = 0; g < kShare; ++g) totals[g] += (is_last ? on : back)[g * kLanes];
    work.finish(outlet, totals);
  }

  __device__ static void run(const Problem<const Slab*>& problem, const Work& work, Shared& shared) {
    const unsigned warp = warp_id(), tile = warp % kTiles;
    if (warp < kStages && is_elected()) {
      shared.filled[warp].init(1);
      shared.drained[warp].init(kTiles);
    }
    if (kParts > 1 && warp < kConsumers && is_elected()) shared.handed[warp / kTiles][tile].init(kLanes);
    __syncthreads();
    work.join_cluster();
    if (warp >= kConsumers) {
      const size_t first = size_t{work.first_m() / Slab::kRows} * (problem.k / kStep) + work.first_step();
      return produce(problem.a + first, work.steps(), shared);
    }

    const unsigned part = kParts == 1 ? 0 : warp / kTiles;
    const typename Work::Outlet outlet = work.outlet(kParts > 1 ? 2 * tile + part % 2 : tile);
    settle(outlet.digest());
    // The first block of a cluster owns the first tiles. The warpgroups that have sums to send go first.
    const unsigned warpgroup = kWarpgroups == 1 ? 0 : warp / kWarps;
    const unsigned turn = kAbreast > 1 && work.rank() == 0 ? kAbreast - 1 - warpgroup : warpgroup;
    Sums sums = {};
    consume(problem, work, tile, part, turn, shared, sums);
    if constexpr (kParts == 1) {
      work.finish(outlet, sums);
    } else {
      add_parts(work, outlet, tile, part, shared, sums);
    }
  }
};

}  // namespace mxv::cuda
