#pragma once

#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

namespace mxv::cuda {

/// The major version of the first GPU's compute capability, or 0 if there is none.
inline int gpu_generation() {
  int major = 0;
  return cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0) == cudaSuccess ? major : 0;
}

#define MXV_SKIP_WITHOUT_HOPPER() \
  if (::mxv::cuda::gpu_generation() != 9) GTEST_SKIP() << "needs an NVIDIA Hopper GPU"

}  // namespace mxv::cuda
