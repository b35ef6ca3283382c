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
/// kShare patches that one warp ends up with are a share. If kCanSplit, the blocks of a cluster (grid dimension y)
/// split K. Each owns a run of shares, gets the others' float32 partials for them in its shared memory and adds them in
/// order.
template <int kTiles, int kGroups, int kShare, bool kCanSplit>
class BlockWork {
  static_assert(kGroups % kShare == 0);
  using Partials = float4[kShare][kLanes];

 public:
  static constexpr int kPatches = kTiles * kGroups;
  static constexpr int kShares = kPatches / kShare;

  /// Where a lane's part of a share goes. It is worked out apart from `finish`, so that a time of waiting can be used.
  struct Outlet {
    uint16_t* target;
    unsigned rows;  ///< Of C, from the target's on. None if its columns lie outside.
    unsigned owner;
    float4* slot;  ///< In the owner's inbox.
    Barrier* filled;

    __device__ uint32_t digest() const {
      return digest_of(target) ^ rows ^ (kCanSplit ? owner ^ shared_address(slot) ^ shared_address(filled) : 0);
    }
  };

  static unsigned shares_per_split(unsigned splits) { return divide_up(kShares, splits); }

  static size_t inbox_bytes(unsigned splits) {
    return sizeof(Inbox) + shares_per_split(splits) * (splits - 1) * sizeof(Partials);
  }

  static unsigned blocks_along_m(unsigned m) { return divide_up(m, kGroups * kGroupRows); }
  static unsigned blocks_along_n(unsigned n) { return divide_up(n, kTiles * kTileRows); }

  template <class A>
  __device__ BlockWork(const Problem<A>& problem, void* inbox)
      : inbox_(static_cast<Inbox*>(inbox)),
        c_(problem.c),
        shares_per_split_(problem.shares_per_split),
        m_(problem.m),
        n_(problem.n),
        first_step_(rank() * problem.steps_per_split),
        steps_(min(problem.steps_per_split, problem.k / kStep - first_step_)),
        first_m_(problem.blocks_along_m.remainder(blockIdx.x) * (kGroups * kGroupRows)),
        first_n_(problem.blocks_along_m.quotient(blockIdx.x) * (kTiles * kTileRows)) {
    if (senders() == 0) return;
    // The lanes of one warp would take turns at this, slowly.
    const unsigned warp = warp_id();
    const bool prepares = warp < shares_per_split_.value && lane_id() == 0;
    if (prepares) inbox_->filled[warp].init(1);
    // The compiler has the whole warp initialise the barrier, which racecheck would hold against one lane's arrival.
    __syncwarp();
    if (prepares) inbox_->filled[warp].arrive_expecting(senders() * sizeof(Partials));
    announce_to_cluster();
  }

  __device__ static unsigned rank() { return kCanSplit ? blockIdx.y : 0; }
  __device__ static unsigned senders() { return kCanSplit ? gridDim.y - 1 : 0; }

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
    if (senders() > 0) wait_for_cluster();
  }

  __device__ Outlet outlet(unsigned share) const {
    const unsigned patch = share * kShare;
    const unsigned row = first_m_ + patch % kGroups * kGroupRows + lane_id() % 4 * 2;
    const unsigned column = first_n_ + patch / kGroups * kTileRows + lane_id() / 4 * 2;
    const unsigned owner = kCanSplit ? shares_per_split_.quotient(share) : 0;
    const unsigned place = share - owner * shares_per_split_.value;
    const unsigned sender = rank() == owner ? 0 : rank() - (rank() > owner);
    return {.target = c_ + size_t{row} * n_ + column,
            .rows = row < m_ && column < n_ ? m_ - row : 0,
            .owner = owner,
            .slot = &reinterpret_cast<Partials*>(inbox_ + 1)[place * senders() + sender][0][lane_id()],
            .filled = inbox_->filled + place};
  }

  /// An element of the block's part of C, or null if it lies outside.
  __device__ uint16_t* element(unsigned row, unsigned column) const {
    return first_m_ + row < m_ && first_n_ + column < n_ ? c_ + size_t{first_m_ + row} * n_ + (first_n_ + column)
                                                         : nullptr;
  }

  /// One warp calls this for each share.
  __device__ void finish(const Outlet& outlet, float4 (&sums)[kShare]) const {
    if (senders() > 0) {
      if (rank() != outlet.owner) {
#pragma unroll
        for (int p = 0; p < kShare; ++p) send(outlet.owner, outlet.slot[p * kLanes], *outlet.filled, sums[p]);
        return;
      }
      outlet.filled->wait(0);
#pragma unroll 1
      for (unsigned sender = 0; sender < senders(); ++sender) {
#pragma unroll
        for (int p = 0; p < kShare; ++p) sums[p] += outlet.slot[(sender * kShare + p) * kLanes];
      }
    }
    store(outlet, sums);
  }

 private:
  /// The inbox is this, and then the partials.
  struct alignas(128) Inbox {
    Barrier filled[kShares];
  };

  /// A patch is C transposed, and a lane has two rows by two columns of it.
  __device__ void store(const Outlet& outlet, const float4 (&sums)[kShare]) const {
    uint16_t* target = outlet.target;
#pragma unroll
    for (int p = 0; p < kShare; ++p, target += size_t{kGroupRows} * n_) {
      const Pair even = round_to_pair(sums[p].x, sums[p].z), odd = round_to_pair(sums[p].y, sums[p].w);
      if (p * kGroupRows < outlet.rows) *reinterpret_cast<Pair*>(target) = even;
      if (p * kGroupRows + 1 < outlet.rows) *reinterpret_cast<Pair*>(target + n_) = odd;
    }
  }

  Inbox* inbox_;
  uint16_t* c_;
  Divisor shares_per_split_;
  unsigned m_, n_, first_step_, steps_, first_m_, first_n_;
};

}  // namespace mxv::cuda
