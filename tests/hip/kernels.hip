#include <hip/hip_runtime.h>

#include "kernels.hpp"

__constant__ int constant_table[4] = {1, 2, 3, 4};
__device__ int device_counter = 40;

extern "C" __global__ __launch_bounds__(256) void add(int* to, const int* from, int addend) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  to[i] = from[i] + addend;
}

__global__ void read_variables(int* to) { *to = constant_table[1] + device_counter++; }

template <class T, int kCount>
__global__ void reverse(T* numbers) {
  HIP_DYNAMIC_SHARED(T, staged)
  staged[threadIdx.x] = numbers[threadIdx.x];
  __syncthreads();
  numbers[threadIdx.x] = staged[kCount - 1 - threadIdx.x];
}

__global__ void trap() { __builtin_trap(); }

namespace mxv::testing {

void launch_add(int* to, const int* from, int addend, dim3 grid, dim3 block, size_t lds_bytes, hipStream_t stream) {
  add<<<grid, block, lds_bytes, stream>>>(to, from, addend);
}
void launch_read_variables(int* to) { read_variables<<<1, 1>>>(to); }
void launch_reverse(int* numbers) {
  hipLaunchKernelGGL(HIP_KERNEL_NAME(reverse<int, 64>), 1, 64, 64 * sizeof(int), nullptr, numbers);
}
void launch_trap() { hipLaunchKernelGGL(trap, 1, 1, 0, nullptr); }

const void* add_kernel() { return reinterpret_cast<const void*>(add); }
const void* constant_table_symbol() { return constant_table; }
const void* device_counter_symbol() { return &device_counter; }

}  // namespace mxv::testing
