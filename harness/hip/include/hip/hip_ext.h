// AMD's launch calls that also record events.
#pragma once

#include <hip/hip_runtime.h>

#pragma GCC visibility push(default)
extern "C" {
// The global sizes count threads, where hipModuleLaunchKernel counts workgroups.
hipError_t hipExtModuleLaunchKernel(hipFunction_t function, uint32_t global_x, uint32_t global_y, uint32_t global_z,
                                    uint32_t block_x, uint32_t block_y, uint32_t block_z, size_t lds_bytes,
                                    hipStream_t stream, void** arguments, void** extra, hipEvent_t start = nullptr,
                                    hipEvent_t stop = nullptr, uint32_t flags = 0);
hipError_t hipHccModuleLaunchKernel(hipFunction_t function, uint32_t global_x, uint32_t global_y, uint32_t global_z,
                                    uint32_t block_x, uint32_t block_y, uint32_t block_z, size_t lds_bytes,
                                    hipStream_t stream, void** arguments, void** extra, hipEvent_t start = nullptr,
                                    hipEvent_t stop = nullptr);
}
#pragma GCC visibility pop

template <class... Parameters, class... Arguments>
void hipExtLaunchKernelGGL(void (*kernel)(Parameters...), dim3 grid, dim3 block, uint32_t lds_bytes, hipStream_t stream,
                           hipEvent_t start, hipEvent_t stop, uint32_t flags, Arguments... arguments) {
  [&](Parameters... converted) {
    void* addresses[] = {(void*)&converted..., nullptr};
    hipExtLaunchKernel((const void*)kernel, grid, block, addresses, lds_bytes, stream, start, stop, flags);
  }(arguments...);
}
