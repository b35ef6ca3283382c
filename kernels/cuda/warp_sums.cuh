// How the warps of a block add their sums in shared memory, where each has computed the whole tile over a part of K.
#pragma once

#include "kernels/cuda/block_work.cuh"

namespace mxv::cuda {

/// Each warp has a `place` of its own, below kWarps. The first places each finish a share.
template <int kWarps, class Work>
class WarpSums {
  static_assert(Work::kShares <= kWarps);
  static constexpr int kShare = Work::kPatches / Work::kShares;

 public:
  struct alignas(128) Shared {
    float4 sums[kWarps][Work::kPatches][kLanes];
  };

  __device__ WarpSums(const Work& work, Shared& shared, unsigned place)
      : work_(work),
        place_(place),
        own_(&shared.sums[place][0][lane_id()]),
        share_(&shared.sums[0][place % Work::kShares * kShare][lane_id()]) {}

  __device__ uint32_t digest() const { return shared_address(own_) ^ shared_address(share_); }

  __device__ bool has_share() const { return place_ < Work::kShares; }

  /// A warp that has a share calls this before it finishes, at a time of waiting.
  __device__ void prepare() {
    outlet_ = work_.outlet(place_);
    settle(outlet_.digest() ^ digest());
  }

  /// A later call replaces the sums of an earlier one.
  __device__ void submit(const float4 (&sums)[Work::kPatches]) const {
#pragma unroll
    for (int patch = 0; patch < Work::kPatches; ++patch) own_[patch * kLanes] = sums[patch];
  }

  __device__ void finish() const {
    __syncthreads();
    if (!has_share()) return;
    float4 totals[kShare];
    add<0, kWarps>(totals);
    work_.finish(outlet_, totals);
  }

  /// The same where the first kEarly places are done well before the rest, and can add their own sums meanwhile.
  template <int kEarly>
  __device__ void finish_in_two_rounds() const {
    static_assert(Work::kShares <= kEarly);
    constexpr unsigned kEarlyDone = 2, kAllDone = 3;
    if (place_ >= kEarly) return signal_to_threads<kWarps * kLanes>(kAllDone);
    wait_for_threads<kEarly * kLanes>(kEarlyDone);
    float4 totals[kShare];
    add<0, kEarly>(totals);
    uint32_t digest = 0;
#pragma unroll
    for (const float4& total : totals) digest ^= digest_of(total);
    settle(digest);
    wait_for_threads<kWarps * kLanes>(kAllDone);
    if (!has_share()) return;
    add<kEarly, kWarps>(totals);
    work_.finish(outlet_, totals);
  }

 private:
  template <int kFirst, int kEnd>
  __device__ void add(float4 (&totals)[kShare]) const {
#pragma unroll
    for (int place = kFirst; place < kEnd; ++place) {
#pragma unroll
      for (int p = 0; p < kShare; ++p) {
        const float4 sums = share_[(place * Work::kPatches + p) * kLanes];
        if (place == 0) {
          totals[p] = sums;
        } else {
          totals[p] += sums;
        }
      }
    }
  }

  const Work& work_;
  unsigned place_;
  float4* own_;
  const float4* share_;
  typename Work::Outlet outlet_;
};

/// The same for one group of A, and so few tiles that every thread finishes a single element.
template <int kWarps, class Work>
class ElementSums {
  static constexpr int kQuad = 4;  ///< The lanes that hold the same rows of B.
  static_assert(Work::kPatches * kQuad == kWarps);
  /// A lane's sums lie with those of its place in the other quads. The padding keeps the stores in different banks.
  static constexpr int kRun = kLanes / kQuad + 2;

 public:
  struct alignas(128) Shared {
    float4 sums[kWarps][Work::kPatches][kQuad][kRun];
  };

  /// Warp w adds run w of every warp's sums, which is two rows of C.
  __device__ ElementSums(const Work& work, Shared& shared, unsigned warp)
      : own_(&shared.sums[warp][0][lane_id() % kQuad][lane_id() / kQuad]),
        element_(reinterpret_cast<float*>(shared.sums[0][warp / kQuad][warp % kQuad]) + lane_id()),
        target_(work.element(warp % kQuad * 2 + lane_id() % 2, warp / kQuad * kTileRows + lane_id() / 2)) {}

  __device__ uint32_t digest() const { return shared_address(own_) ^ shared_address(element_) ^ digest_of(target_); }

  /// A later call replaces the sums of an earlier one.
  __device__ void submit(const float4 (&sums)[Work::kPatches]) const {
#pragma unroll
    for (int patch = 0; patch < Work::kPatches; ++patch) own_[patch * kQuad * kRun] = sums[patch];
  }

  __device__ void finish() const {
    __syncthreads();
    const float total = add<0, kWarps>();
    if (target_ != nullptr) *target_ = static_cast<uint16_t>(round_to_pair(total, 0));
  }

 private:
  /// A tree, since a chain of additions takes longer.
  template <int kFirst, int kCount>
  __device__ float add() const {
    if constexpr (kCount == 1) {
      return element_[kFirst * (sizeof(Shared::sums[0]) / sizeof(float))];
    } else {
      return add<kFirst, kCount / 2>() + add<kFirst + kCount / 2, kCount - kCount / 2>();
    }
  }

  float4* own_;
  const float* element_;
  uint16_t* target_;
};

}  // namespace mxv::cuda
