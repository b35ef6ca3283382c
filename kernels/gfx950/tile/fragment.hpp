// The unit that all variants work in: one operand of the 16x16x128 MFMA, 16 rows by 4 blocks of K.
// Lane l holds the 32 elements of block l / 16 of row l % 16.
#pragma once

#include <hip/hip_runtime.h>

#include "kernels/gfx950/gemm.hpp"

#define MXV_INLINE __device__ inline __attribute__((always_inline))

// Room for two waves on a SIMD also keeps the accumulators out of the AGPRs, which would cost copies in the main loop.
#define MXV_KERNEL(waves) __global__ __launch_bounds__((waves) * kWaveSize, 2)

namespace mxv::gfx950 {

template <class Element, int Count>
using Vector = Element __attribute__((ext_vector_type(Count)));

using Byte = unsigned char;
using ScalePair = unsigned short;
using Chunk = Vector<unsigned, 4>;  ///< The widest load: one block of codes, or a quarter of a block of bf16.

constexpr int kWaveSize = 64;
constexpr int kBlockElements = 32;
constexpr int kChunksPerBf16Block = 4;
constexpr int kGroupRows = 16;                ///< A fragment's rows.
constexpr int kSlabBlocks = 4;                ///< A fragment's blocks.
constexpr int kStepBlocks = 2 * kSlabBlocks;  ///< Main loops take two slabs at a time.

/// One slab of up to two neighbouring groups of rows. Byte g of `scales` belongs to `codes[g]`.
template <int Groups>
struct Fragments {
  Chunk codes[Groups];
  ScalePair scales;
};

/// Right for any positive `count`, where adding `divisor - 1` could overflow.
template <class Count>
constexpr Count divide_up(Count count, int divisor) {
  return (count - 1) / divisor + 1;
}

/// Every product of two dimensions goes through here, so that buffers may exceed 4 GiB.
constexpr size_t span(unsigned rows, unsigned stride) { return static_cast<size_t>(rows) * stride; }

constexpr int blocks_in(int k) { return static_cast<unsigned>(k) / kBlockElements; }

MXV_INLINE int lane_index() { return threadIdx.x % kWaveSize; }
MXV_INLINE int lane_row() { return lane_index() % kGroupRows; }
MXV_INLINE int lane_block() { return lane_index() / kGroupRows; }

/// In a scalar register, so that what follows from it is scalar too.
MXV_INLINE int wave_index() { return __builtin_amdgcn_readfirstlane(threadIdx.x / kWaveSize); }

// Ragged edges need no masked loads. A lane beyond an edge loads the last row or block again, so it stays inside its
// buffer and never meets K's scale padding. Spare rows and columns are not stored, and spare blocks are muted.

MXV_INLINE int row_to_load(int row, int rows) { return min(row, rows - 1); }

/// The block that this lane loads for the slab that starts at `slab`.
MXV_INLINE int block_to_load(int slab, int end_block) { return min(slab + lane_block(), end_block - 1); }

template <int Groups>
MXV_INLINE Fragments<Groups> mute_spare_blocks(Fragments<Groups> fragments, int slab, int end_block) {
  const unsigned keep = slab + lane_block() < end_block ? ~0U : 0U;
  for (Chunk& codes : fragments.codes) codes &= keep;
  return fragments;
}

}  // namespace mxv::gfx950
