// Launching in clusters, and ahead of the previous kernel's end.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <climits>

#include "kernels/cuda/block_work.cuh"

namespace mxv::cuda {

/// A multiprocessor's most shared memory, and what the system takes from it for each block.
constexpr size_t kAllSharedBytes = 228 << 10, kSystemBytes = 1 << 10;

struct Grid {
  size_t blocks;
  unsigned threads;
  unsigned cluster = 1;  ///< Each of the blocks becomes a cluster of this many, along y.
  size_t shared_bytes = 0;
  /// What the multiprocessor is to set aside as shared memory, at the L1 cache's expense; 0 leaves it to the driver.
  /// Blocks of two kernels can share a multiprocessor only if they agree on it.
  size_t reserved_bytes = 0;
};

/// The kernel must call `follow_previous_kernel`.
template <class... Arguments>
cudaError_t launch(void (*kernel)(Arguments...), Grid grid, cudaStream_t stream, Arguments... arguments) {
  if (grid.blocks > INT_MAX) return cudaErrorInvalidConfiguration;
  // The same for every call of a kernel, so that threads cannot change them under one another.
  cudaError_t error = cudaSuccess;
  if (grid.shared_bytes > 0) {
    error = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kAllSharedBytes - kSystemBytes);
  }
  if (grid.reserved_bytes > 0 && error == cudaSuccess) {
    const int percent = static_cast<int>(100 * grid.reserved_bytes / kAllSharedBytes);
    error = cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, percent);
  }
  if (error != cudaSuccess) return error;

  cudaLaunchAttribute attributes[2] = {};
  attributes[0].id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attributes[0].val.programmaticStreamSerializationAllowed = 1;
  attributes[1].id = cudaLaunchAttributeClusterDimension;
  attributes[1].val.clusterDim = {1, grid.cluster, 1};
  const cudaLaunchConfig_t config{.gridDim = dim3(grid.blocks, grid.cluster),
                                  .blockDim = dim3(grid.threads),
                                  .dynamicSmemBytes = grid.shared_bytes,
                                  .stream = stream,
                                  .attrs = attributes,
                                  .numAttrs = grid.cluster > 1 ? 2U : 1U};
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

template <class Design, class A>
__global__ void __launch_bounds__(Design::kThreads, Design::kResidentBlocks) gemm_kernel(const Problem<A> problem) {
  extern __shared__ __align__(128) char shared[];
  auto& own = *reinterpret_cast<typename Design::Shared*>(shared);
  const typename Design::Work work(problem, &own + 1);
  Design::run(problem, work, own);
}

/// The thread blocks that cover C once.
template <class Design>
size_t blocks_for(unsigned m, unsigned n) {
  return size_t{Design::Work::blocks_along_m(m)} * Design::Work::blocks_along_n(n);
}

struct Split {
  unsigned parts;
  unsigned steps;  ///< In each part but the last, which may have fewer.
};

inline Split split_k(unsigned k, unsigned most_parts) {
  const unsigned steps = divide_up(k / kStep, std::min<unsigned>(most_parts, kMaxSplits) * kPeriod) * kPeriod;
  return {divide_up(k / kStep, steps), steps};
}

template <class Design>
size_t shared_bytes_for(Split split) {
  return sizeof(typename Design::Shared) + Design::Work::inbox_bytes(split.parts);
}

template <class Design, class A>
cudaError_t launch_gemm(Problem<A> problem, unsigned splits, cudaStream_t stream, size_t reserved_bytes = 0) {
  const Split split = split_k(problem.k, splits);
  problem.steps_per_split = split.steps;
  problem.blocks_along_m = Design::Work::blocks_along_m(problem.m);
  problem.shares_per_split = Design::Work::shares_per_split(split.parts);
  const Grid grid{.blocks = blocks_for<Design>(problem.m, problem.n),
                  .threads = Design::kThreads,
                  .cluster = split.parts,
                  .shared_bytes = shared_bytes_for<Design>(split),
                  .reserved_bytes = reserved_bytes};
  return launch(gemm_kernel<Design, A>, grid, stream, problem);
}

}  // namespace mxv::cuda
