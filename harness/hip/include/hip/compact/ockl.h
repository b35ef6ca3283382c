// The functions of ROCm's kernel library, OCKL, that kernels call by name.
#pragma once

#include <hip/compact/wave.h>
#include <hip/compact/workgroup.h>

#define __MXV_ALONG_AXIS(name, coordinates)                                       \
  __MXV_DEVICE size_t __ockl_get_##name(unsigned axis) {                          \
    return axis == 0 ? coordinates.x : axis == 1 ? coordinates.y : coordinates.z; \
  }
#define __MXV_WAVE_REDUCTION(name, T, expression)                                     \
  __MXV_DEVICE T __ockl_wfred_##name(T value) {                                       \
    return __mxv::reduce(__activemask(), value, [](T a, T b) { return expression; }); \
  }
#define __MXV_WAVE_REDUCTIONS(type, T)           \
  __MXV_WAVE_REDUCTION(add_##type, T, a + b)     \
  __MXV_WAVE_REDUCTION(min_##type, T, min(a, b)) \
  __MXV_WAVE_REDUCTION(max_##type, T, max(a, b))

extern "C" {
__MXV_ALONG_AXIS(local_id, threadIdx)
__MXV_ALONG_AXIS(group_id, blockIdx)
__MXV_ALONG_AXIS(local_size, blockDim)
__MXV_ALONG_AXIS(num_groups, gridDim)
__MXV_WAVE_REDUCTIONS(i32, int)
__MXV_WAVE_REDUCTIONS(u32, unsigned)
__MXV_WAVE_REDUCTIONS(f32, float)

__MXV_DEVICE unsigned __ockl_lane_u32() { return __lane_id(); }

__MXV_DEVICE float __ockl_fdot2(__2f16 a, __2f16 b, float sum, bool saturate) {
  return saturate ? __builtin_amdgcn_fdot2(a, b, sum, true) : __builtin_amdgcn_fdot2(a, b, sum, false);
}
}
