// Which part of the problem a thread block has, and how its sums reach C.
#pragma once

#include "kernels/cuda/operands.cuh"

namespace mxv::cuda {

/// The largest cluster that every Hopper chip can run.
constexpr int kMaxSplits = 8;

__device__ inline void operator+=(float4& sums, float4 more) {
  sums = {sums.x + more.x, sums.y + more.y, sums.z + more.z, sums.w + more.w};
}

/// A block computes kTiles tiles of B's rows by kGroups groups of A's rows. One MMA's 16x8 sums are a patch, and the
/// kShare patches that one warp ends up with are a share. The blocks of a cluster (grid dimension y) split K. Each
/// share belongs to one of them, which gets the others' float32 partials in its shared memory and adds them in order.
template <int kTiles, int kGroups, int kShare>
class BlockWork {
  static_assert(kGroups % kShare == 0);
  using Partials = float4[kShare][kLanes];

  /// The inbox is this, and then the partials.
  struct alignas(128) Inbox {
    Barrier filled;
  };

 public:
  static constexpr int kPatches = kTiles * kGroups;
  static constexpr int kShares = kPatches / kShare;

  static size_t inbox_bytes(unsigned splits) {
    return sizeof(Inbox) + divide_up(kShares, splits) * (splits - 1) * sizeof(Partials);
  }

  __host__ __device__ static unsigned blocks_along_m(unsigned m) { return divide_up(m, kGroups * kGroupRows); }
  __host__ __device__ static unsigned blocks_along_n(unsigned n) { return divide_up(n, kTiles * kTileRows); }

  template <class A>
  __device__ BlockWork(const Problem<A>& problem, void* inbox)
      : inbox_(static_cast<Inbox*>(inbox)),
        c_(problem.c),
        m_(problem.m),
        n_(problem.n),
        first_step_(rank() * problem.steps_per_split),
        steps_(min(problem.steps_per_split, problem.k / kStep - first_step_)),
        first_m_(blockIdx.x % blocks_along_m(m_) * (kGroups * kGroupRows)),
        first_n_(blockIdx.x / blocks_along_m(m_) * (kTiles * kTileRows)) {
    if (splits() == 1) return;
    if (threadIdx.x == blockDim.x - 1) {
      const unsigned own_shares = (kShares + splits() - 1 - rank()) / splits();
      inbox_->filled.init(1);
      inbox_->filled.arrive_expecting(own_shares * (splits() - 1) * sizeof(Partials));
    }
    announce_to_cluster();
  }

  __device__ unsigned first_m() const { return first_m_; }
  __device__ unsigned first_step() const { return first_step_; }
  __device__ unsigned steps() const { return steps_; }

  /// This lane's row of A in a group, and a tile's first row of B.
  __device__ unsigned a_row(unsigned group) const {
    return min(first_m_ + group * kGroupRows + row_in_group(), m_ - 1);
  }
  __device__ unsigned b_row(unsigned tile) const { return min(first_n_ + tile * kTileRows, n_ - kTileRows); }

  /// Every thread calls this before `finish`.
  __device__ void join_cluster() const {
    if (splits() > 1) wait_for_cluster();
  }

  /// One warp calls this for each share.
  __device__ void finish(unsigned share, float4 (&sums)[kShare]) const {
    if (splits() > 1) {
      const unsigned owner = share % splits();
      Partials* partials = reinterpret_cast<Partials*>(inbox_ + 1) + share / splits() * (splits() - 1);
      if (rank() != owner) {
#pragma unroll
        for (int p = 0; p < kShare; ++p) {
          send(owner, partials[rank() - (rank() > owner)][p][lane_id()], inbox_->filled, sums[p]);
        }
        return;
      }
      inbox_->filled.wait(0);
#pragma unroll 1
      for (unsigned sender = 0; sender < splits() - 1; ++sender) {
#pragma unroll
        for (int p = 0; p < kShare; ++p) sums[p] += partials[sender][p][lane_id()];
      }
    }
    store(share * kShare, sums);
  }

 private:
  __device__ static unsigned splits() { return gridDim.y; }
  __device__ static unsigned rank() { return blockIdx.y; }

  /// A patch is C transposed. Turning it and trading with a neighbour gives each lane four consecutive outputs.
  __device__ void store(unsigned first_patch, const float4 (&sums)[kShare]) const {
    const bool takes_right = lane_id() % 2;
    const unsigned row = first_m_ + first_patch % kGroups * kGroupRows + row_in_group();
    const unsigned column = first_n_ + first_patch / kGroups * kTileRows + takes_right * 8 + lane_id() / 2 % 2 * 4;
    uint2 outputs[kShare];
#pragma unroll
    for (int p = 0; p < kShare; ++p) {
      const Pair left = transpose(round_to_pair(sums[p].x, sums[p].y));
      const Pair right = transpose(round_to_pair(sums[p].z, sums[p].w));
      const Pair traded = __shfl_xor_sync(kAllLanes, takes_right ? left : right, 1);
      outputs[p] = takes_right ? uint2{traded, right} : uint2{left, traded};
    }
    uint16_t* target = c_ + size_t{row} * n_ + column;
#pragma unroll
    for (int p = 0; p < kShare; ++p, target += size_t{kGroupRows} * n_) {
      if (row + p * kGroupRows < m_ && column < n_) *reinterpret_cast<uint2*>(target) = outputs[p];
    }
  }

  Inbox* inbox_;
  uint16_t* c_;
  unsigned m_, n_, first_step_, steps_, first_m_, first_n_;
};

}  // namespace mxv::cuda
