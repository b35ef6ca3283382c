// For few rows of A, where latency is all: one launch, whose warps split K as `WarpWork` describes.
#pragma once

#include <type_traits>

#include "kernels/cuda/warp_sums.cuh"
#include "kernels/cuda/warp_work.cuh"

namespace mxv::cuda {

template <int kTiles, int kGroups, int kWarps>
struct Direct {
  static constexpr int kThreads = kWarps * kLanes;
  static constexpr int kResidentBlocks = kGroups == 1 ? 2 : 1;
  using Work = BlockWork<kTiles, kGroups, 1, /*kCanSplit=*/true>;
  using Shared = typename WarpSums<kWarps, Work>::Shared;

  /// Two sets of registers take turns: one is loaded while the other is converted.
  template <class A>
  __device__ static void run(const Problem<A>& problem, const Work& work, Shared& shared) {
    WarpWork<A, kTiles, kGroups, kWarps, Work> warp(problem, work);
    WarpStep<A, kTiles, kGroups> steps[2];
    steps[0] = warp.start();
    float4 sums[Work::kPatches] = {};
#pragma unroll 1
    for (; warp.has(0); warp.skip(2)) {
#pragma unroll
      for (int turn = 0; turn < 2; ++turn) {
        if (turn > 0 && !warp.has(turn)) continue;
        if (warp.has(turn + 1)) steps[1 - turn] = warp.load(turn + 1);
        const auto measured = warp.measure(steps[turn]);
        if (__all_sync(kAllLanes, measured.usual)) [[likely]] {
          steps[turn].template accumulate<Range::usual>(measured, sums);
        } else {
          steps[turn].template accumulate<Range::any>(measured, sums);
        }
      }
    }
    // The last warps have the fewest steps, and so the time to prepare.
    WarpSums<kWarps, Work> total(work, shared, kWarps - 1 - warp.warp());
    total.submit(sums);
    if (total.has_share()) total.prepare();
    total.finish();
  }
};

/// The same where K is so short that no warp has a second step. It leaves room for a block of the next kernel.
template <int kTiles, int kGroups>
struct ShortDirect {
  static constexpr int kWarps = 8;
  static constexpr int kMostK = kWarps * kStep;
  static constexpr int kThreads = kWarps * kLanes;
  static constexpr int kResidentBlocks = 2;
  using Work = BlockWork<kTiles, kGroups, kGroups, /*kCanSplit=*/false>;
  static constexpr bool kByElement = kTiles == 2 && kGroups == 1;
  using Total = std::conditional_t<kByElement, ElementSums<kWarps, Work>, WarpSums<kWarps, Work>>;
  using Shared = typename Total::Shared;

  /// Takes the values to be usual and checks afterwards, so that whatever arrives first can be converted first.
  template <class A>
  __device__ static void run(const Problem<A>& problem, const Work& work, Shared& shared) {
    using Warp = WarpWork<A, kTiles, kGroups, kWarps, Work>;
    const Warp warp(problem, work);
    Total total(work, shared, warp.warp());
    settle(total.digest());
    const auto step = warp.start();
    if constexpr (!kByElement) {
      if (total.has_share()) total.prepare();
    }
    const auto measured = warp.measure(step);
    float4 sums[Work::kPatches] = {};
    Warp::Step::template accumulate<Range::usual>(measured, sums);
    total.submit(sums);
    if (__any_sync(kAllLanes, !measured.usual || !warp.has(0))) [[unlikely]] {
      // Loading again leaves the compiler free to reuse the registers above.
      asm volatile("" ::: "memory");
      float4 again[Work::kPatches] = {};
      if (warp.has(0)) Warp::Step::template accumulate<Range::any>(warp.measure(warp.load(0)), again);
      total.submit(again);
    }
    if constexpr (kByElement) {
      total.finish();
    } else {
      total.template finish_in_two_rounds<Warp::kEarlyWarps>();
    }
  }
};

}  // namespace mxv::cuda
