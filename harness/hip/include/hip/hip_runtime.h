// A compact stand-in for HIP's main header, for gfx950 alone. It needs nothing from ROCm.
#pragma once

#include <assert.h>
#include <hip/hip_runtime_api.h>
#include <hip/hip_vector_types.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include <climits>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <type_traits>
#include <utility>

// Code may lean on these, since the real header brings them in. They would triple the time of every compile.
#ifdef MXV_HIP_ALL_STD_HEADERS
#include <algorithm>
#include <array>
#include <complex>
#include <functional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>
#endif

#ifdef __HIP__
#include <hip/compact/atomics.h>
#include <hip/compact/conversions.h>
#include <hip/compact/intrinsics.h>
#include <hip/compact/ockl.h>
#include <hip/compact/wave.h>
#include <hip/compact/workgroup.h>
#endif

#define __MXV_THIRD(first, second, third, ...) third
#define __MXV_BOUND_THREADS(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define __MXV_BOUND_WAVES(threads, waves) __MXV_BOUND_THREADS(threads) __attribute__((amdgpu_waves_per_eu(waves)))
#define __launch_bounds__(...) __MXV_THIRD(__VA_ARGS__, __MXV_BOUND_WAVES, __MXV_BOUND_THREADS, )(__VA_ARGS__)

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_SYMBOL(symbol) symbol
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];

// The arguments are split in a second step, after HIP_KERNEL_NAME and macros that stand for several are expanded.
#define __MXV_LAUNCH(kernel, grid, block, lds_bytes, stream, ...)    \
  do {                                                               \
    kernel<<<(grid), (block), (lds_bytes), (stream)>>>(__VA_ARGS__); \
  } while (0)
#define hipLaunchKernelGGL(kernel, ...) __MXV_LAUNCH((kernel), __VA_ARGS__)
