// How a problem is cut into workgroups, and how they are launched.
#pragma once

#include "kernels/gfx950/tile/accumulator.hpp"

namespace mxv::gfx950 {

constexpr int kComputeUnits = 256;  ///< Of an MI355X. Each has four SIMDs.

struct Origin {
  int row;
  int column;
};

/// One workgroup for each tile of a matrix. Only the grid's x is large enough for every shape, so it counts them all.
template <int Rows, int Columns>
struct Tiling {
  static constexpr size_t count(int rows, int columns) {
    return span(divide_up(rows, Rows), divide_up(columns, Columns));
  }

  MXV_INLINE static Origin origin(int columns) {
    const unsigned across = divide_up<unsigned>(columns, Columns);
    return {static_cast<int>(blockIdx.x / across * Rows), static_cast<int>(blockIdx.x % across * Columns)};
  }
};

using WaveTiling = Tiling<kGroupRows, kWaveColumns>;

/// K cut into `count` slices of whole steps, none of them empty.
struct Split {
  int count;
  int slice_blocks;

  MXV_INLINE BlockRange slice(int index, int k) const {
    const int first = index * slice_blocks;
    return {first, min(first + slice_blocks, blocks_in(k))};
  }
};

/// Unless the caller names a count: a wave for each SIMD, while slices keep two steps to overlap, and two at least.
inline Split split_k(const Problem& problem, int most_slices) {
  const int steps = divide_up(blocks_in(problem.k), kStepBlocks);
  const int to_fill_device = static_cast<int>(4 * kComputeUnits / WaveTiling::count(problem.m, problem.n));
  const int wanted = problem.splits > 0 ? problem.splits : max(min(to_fill_device, steps / 2), 2);
  const int slice_steps = divide_up(steps, min(wanted, most_slices));
  return {divide_up(steps, slice_steps), slice_steps * kStepBlocks};
}

struct Grid {
  size_t workgroups;
  int waves;       ///< In each workgroup.
  int layers = 1;  ///< The grid's y.
};

template <class... Parameters>
Status launch(void (*kernel)(Parameters...), Grid grid, Stream stream, Parameters... arguments) {
  const unsigned threads = grid.waves * kWaveSize;
  if (grid.workgroups > 0xFFFFFFFFU / threads) return Status::launch_failed;  // HIP counts threads in 32 bits.
  void* addresses[] = {static_cast<void*>(&arguments)...};
  const hipError_t error = hipLaunchKernel(reinterpret_cast<const void*>(kernel), dim3(grid.workgroups, grid.layers),
                                           dim3(threads), addresses, 0, stream);
  return error == hipSuccess ? Status::launched : Status::launch_failed;
}

/// What one wave of `fused` and of both split-K variants does: A is quantised in registers.
MXV_INLINE Accumulator<1> multiply_wave_tile(const Problem& problem, Origin tile, BlockRange range) {
  const Bf16Rows a(problem.a, tile.row, problem.m, problem.k);
  const Weights b(problem.b_shuffle, problem.b_scale_sh, tile.column, problem.n, problem.k);
  return multiply(a, b, range);
}

template <int RowGroups>
MXV_INLINE void store_result(const Accumulator<RowGroups>& product, const Problem& problem, Origin tile) {
  product.store(static_cast<__bf16*>(problem.c), tile.row, tile.column, problem.m, problem.n);
}

}  // namespace mxv::gfx950
