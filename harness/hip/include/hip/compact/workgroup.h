// A thread's place in the grid, barriers and fences.
#pragma once

#include <hip/hip_runtime_api.h>

namespace __mxv {

/// The hidden kernel arguments begin with the three workgroup counts.
__MXV_DEVICE unsigned workgroups(int axis) {
  return ((const __attribute__((address_space(4))) unsigned*)__builtin_amdgcn_implicitarg_ptr())[axis];
}

}  // namespace __mxv

#define __MXV_COORDINATE(axis, value)                     \
  __declspec(property(get = __get_##axis)) unsigned axis; \
  static __MXV_DEVICE unsigned __get_##axis() { return value; }
#define __MXV_COORDINATES(name, x_value, y_value, z_value)     \
  struct __hip_builtin_##name##_t {                            \
    __MXV_COORDINATE(x, x_value)                               \
    __MXV_COORDINATE(y, y_value)                               \
    __MXV_COORDINATE(z, z_value)                               \
    __device__ operator dim3() const { return dim3(x, y, z); } \
  };                                                           \
  extern const __device__ __attribute__((weak)) __hip_builtin_##name##_t name;

__MXV_COORDINATES(threadIdx, __builtin_amdgcn_workitem_id_x(), __builtin_amdgcn_workitem_id_y(),
                  __builtin_amdgcn_workitem_id_z())
__MXV_COORDINATES(blockIdx, __builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workgroup_id_y(),
                  __builtin_amdgcn_workgroup_id_z())
__MXV_COORDINATES(blockDim, __builtin_amdgcn_workgroup_size_x(), __builtin_amdgcn_workgroup_size_y(),
                  __builtin_amdgcn_workgroup_size_z())
__MXV_COORDINATES(gridDim, __mxv::workgroups(0), __mxv::workgroups(1), __mxv::workgroups(2))

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

__MXV_DEVICE void __threadfence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
__MXV_DEVICE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
__MXV_DEVICE void __threadfence_system() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }

__MXV_DEVICE void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

__MXV_DEVICE int __syncthreads_count(int predicate) {
  __shared__ int total;
  if ((threadIdx.x | threadIdx.y | threadIdx.z) == 0) total = 0;
  __syncthreads();
  if (predicate) __hip_atomic_fetch_add(&total, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
  __syncthreads();
  const int count = total;
  __syncthreads();
  return count;
}
__MXV_DEVICE int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
__MXV_DEVICE int __syncthreads_and(int predicate) { return __syncthreads_count(!predicate) == 0; }
