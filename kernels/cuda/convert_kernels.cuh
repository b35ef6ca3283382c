// The kernels that convert A ahead of a GEMM. A block takes one step of 64 rows, and a warp one fragment.
#pragma once

#include "kernels/cuda/operands.cuh"

namespace mxv::cuda {

/// One step of 64 rows of A. The same pair of every lane's fragment makes an 8x8 matrix, as `warpgroup_mma` wants it.
struct Slab {
  static constexpr int kGroups = 8;
  static constexpr int kRows = kGroups * kGroupRows;
  static constexpr int kThreads = kGroups * kLanes;

  Pair pairs[kGroups][kPairs][kLanes];
};

/// Slabs are numbered with all the steps of the first 64 rows first.
inline size_t slab_count(unsigned m, unsigned k) { return size_t{divide_up(m, Slab::kRows)} * (k / kStep); }
__device__ inline unsigned slab_step(unsigned k) { return blockIdx.x % (k / kStep); }
__device__ inline unsigned slab_row(unsigned k) { return blockIdx.x / (k / kStep) * Slab::kRows + threadIdx.x / 4; }

/// If kEarly, the GEMM is launched before this kernel can begin, and so is ready by the time that it has finished.
template <class A, bool kEarly>
__global__ void __launch_bounds__(Slab::kThreads) slab_kernel(A a, Slab* slabs, unsigned m, unsigned k) {
  if constexpr (kEarly) let_next_kernel_start();
  const A reader = a.reader(min(slab_row(k), m - 1), slab_step(k), k);
  Pair* const target = &slabs[blockIdx.x].pairs[threadIdx.x / kLanes][0][lane_id()];
  settle(reader.digest() ^ digest_of(target));
  follow_previous_kernel();
  const typename A::Measured measured = A::measure(reader.load(0));
  Fragment values;
  if (__all_sync(kAllLanes, is_usual(measured))) [[likely]] {
    values = A::template expand<Range::usual>(measured);
  } else {
    values = A::template expand<Range::any>(measured);
  }
#pragma unroll
  for (int p = 0; p < kPairs; ++p) target[p * kLanes] = values.pairs[p];
}

static __global__ void __launch_bounds__(Slab::kThreads)
    quantize_kernel(PlainA a, uint8_t* codes, uint8_t* scales, unsigned m, unsigned k) {
  const unsigned row = slab_row(k), step = slab_step(k);
  const PlainA reader = a.reader(min(row, m - 1), step, k);
  follow_previous_kernel();
  const PackedHalfBlock packed = pack(reader.load(0));
  if (row >= m) return;
  *reinterpret_cast<uint2*>(codes + element_index(row, step, k) / 2) = packed.codes;
  if (half_block_in_step() % 2 == 0) scales[scale_offset(row, step, k)] = packed.scale;
}

}  // namespace mxv::cuda
