// The kernels that convert A ahead of a GEMM. A warp takes one fragment.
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

/// Which of the slabs' fragments this warp has. A block may have any number of warps.
struct SlabPlace {
  size_t fragment, slab;
  unsigned group, row, step;

  __device__ explicit SlabPlace(unsigned k)
      : fragment(size_t{blockIdx.x} * (blockDim.x / kLanes) + warp_id()),
        slab(fragment / Slab::kGroups),
        group(fragment % Slab::kGroups),
        row(static_cast<unsigned>(slab) / (k / kStep) * Slab::kRows + group * kGroupRows + row_in_group()),
        step(static_cast<unsigned>(slab) % (k / kStep)) {}
};

/// While it waits for the previous kernel, it asks for the first `b_steps` of B in the L2 cache. If kEarly, the GEMM is
/// launched before this kernel can begin, and so is ready by the time that it has finished.
template <class A, bool kEarly>
__global__ void __launch_bounds__(Slab::kThreads) slab_kernel(Problem<A> problem, Slab* slabs, unsigned b_steps) {
  if constexpr (kEarly) let_next_kernel_start();
  const SlabPlace place(problem.k);
  if (is_elected()) {
    const size_t warps = size_t{gridDim.x} * (blockDim.x / kLanes);
    for (size_t tile = place.fragment; b_steps > 0 && tile < problem.n / kTileRows; tile += warps) {
      problem.b.prefetch(tile * kTileRows, 0, b_steps, problem.k);
    }
  }
  const A reader = problem.a.reader(min(place.row, problem.m - 1), place.step, problem.k);
  Pair* const target = &slabs[place.slab].pairs[place.group][0][lane_id()];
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
  const SlabPlace place(k);
  const unsigned row = place.row, step = place.step;
  const PlainA reader = a.reader(min(row, m - 1), step, k);
  follow_previous_kernel();
  const PackedHalfBlock packed = pack(reader.load(0));
  if (row >= m) return;
  *reinterpret_cast<uint2*>(codes + element_index(row, step, k) / 2) = packed.codes;
  if (half_block_in_step() % 2 == 0) scales[scale_offset(row, step, k)] = packed.scale;
}

}  // namespace mxv::cuda
