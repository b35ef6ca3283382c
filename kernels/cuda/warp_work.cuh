// What a warp does where every warp computes its block's whole tile over its own steps of K. Operands go from global
// memory straight to the registers of a warp-wide MMA, and no element is converted twice.
#pragma once

#include "kernels/cuda/block_work.cuh"

namespace mxv::cuda {

/// One step of the block's rows of A and of B, in registers.
template <class A, int kTiles, int kGroups>
struct WarpStep {
  typename A::Loaded a[kGroups];
  TileReader::Loaded b[kTiles];

  struct Measured {
    typename A::Measured a[kGroups];
    TileReader::Measured b[kTiles];
    bool usual;  ///< In this lane.
  };

  __device__ Measured measure(const TileReader (&readers)[kTiles]) const {
    Measured measured;
    uint32_t largest_factor = 0;
#pragma unroll
    for (int t = 0; t < kTiles; ++t) {
      measured.b[t] = readers[t].measure(b[t], 0);
      largest_factor = max(largest_factor, max(measured.b[t].rows[0].factor, measured.b[t].rows[1].factor));
    }
    measured.usual = is_usual_factor(largest_factor);
#pragma unroll
    for (int g = 0; g < kGroups; ++g) {
      measured.a[g] = A::measure(a[g]);
      measured.usual &= is_usual(measured.a[g]);
    }
    return measured;
  }

  template <Range kRange>
  __device__ static void accumulate(const Measured& measured, float4 (&sums)[kTiles * kGroups]) {
    Fragment columns[kGroups];
#pragma unroll
    for (int g = 0; g < kGroups; ++g) columns[g] = A::template expand<kRange>(measured.a[g]);
#pragma unroll
    for (int t = 0; t < kTiles; ++t) {
      const Fragment upper = dequantize<kRange>(measured.b[t].rows[0]);
      const Fragment lower = dequantize<kRange>(measured.b[t].rows[1]);
#pragma unroll
      for (int p = 0; p < kPairs; p += 2) {
#pragma unroll
        for (int g = 0; g < kGroups; ++g) {
          warp_mma(sums[t * kGroups + g], &upper.pairs[p], &lower.pairs[p], &columns[g].pairs[p]);
        }
      }
    }
  }
};

/// Warp w takes the block's steps w, w + kWarps, and so on.
template <class A, int kTiles, int kGroups, int kWarps, class Work>
class WarpWork {
  static_assert(kWarps % kPeriod == 0);

 public:
  using Step = WarpStep<A, kTiles, kGroups>;

  /// Loads return in order. So one warp of each scheduler asks first, and has work before all the rest have come.
  static constexpr int kEarlyWarps = 4;

  /// Does all that can be done while the previous kernel runs.
  __device__ WarpWork(const Problem<A>& problem, const Work& work) : warp_(warp_id()), left_(work.steps() - warp_) {
    // A warp that has no step reads the last one, which spares the others a branch.
    const unsigned step = work.first_step() + min(warp_, work.steps() - 1);
    uint32_t digest = left_;
#pragma unroll
    for (int g = 0; g < kGroups; ++g) {
      a_[g] = problem.a.reader(work.a_row(g), step, problem.k);
      digest ^= a_[g].digest();
    }
#pragma unroll
    for (int t = 0; t < kTiles; ++t) {
      b_[t] = TileReader(problem.b, work.b_row(t), step, problem.k);
      digest ^= shares_scales(t) ? b_[t].digest_without_scales() : b_[t].digest();
    }
    settle(digest);
    if (work.first_m() == 0 && warp_ < kTiles && is_elected()) {
      problem.b.prefetch(work.b_row(warp_), work.first_step(), min(work.steps(), kWarps), problem.k);
    }
    work.join_cluster();
  }

  __device__ unsigned warp() const { return warp_; }

  /// Whether the warp has a step this many turns ahead.
  __device__ bool has(int turns) const { return left_ > turns * kWarps; }

  __device__ Step load(int turns) const {
    Step step;
#pragma unroll
    for (int g = 0; g < kGroups; ++g) step.a[g] = a_[g].load(turns * kWarps);
#pragma unroll
    for (int t = 0; t < kTiles; ++t) {
      step.b[t] = b_[t].load(turns * kWarps);
      if (shares_scales(t)) step.b[t].scales = step.b[t - 1].scales;
    }
    return step;
  }

  __device__ typename Step::Measured measure(const Step& step) const { return step.measure(b_); }

  __device__ void skip(int turns) {
    left_ -= turns * kWarps;
#pragma unroll
    for (A& reader : a_) reader.skip(turns * kWarps);
#pragma unroll
    for (TileReader& reader : b_) reader.skip(turns * kWarps);
  }

  /// Loads the first step.
  __device__ Step start() const {
    follow_previous_kernel();
    if (warp_ >= kEarlyWarps) wait_for_threads<kWarps * kLanes>(1);
    const Step step = load(0);
    if (warp_ < kEarlyWarps) wait_for_threads<kWarps * kLanes>(1);
    return step;
  }

 private:
  /// In an even number of tiles, each odd one lies in the band of the one before it.
  __device__ static constexpr bool shares_scales(int tile) { return kTiles % 2 == 0 && tile % 2 == 1; }

  unsigned warp_;
  int left_;  ///< The block's steps, from this warp's next one on.
  A a_[kGroups];
  TileReader b_[kTiles];
};

}  // namespace mxv::cuda
