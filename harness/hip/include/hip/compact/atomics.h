// Atomics. All are relaxed; those named _system reach beyond the device.
#pragma once

#include <hip/hip_common.h>

// Without this the compiler must allow for memory on another device, and turns float atomics into loops.
#if __has_extension(clang_atomic_attributes)
#define __MXV_DEVICE_MEMORY [[clang::atomic(no_remote_memory, no_fine_grained_memory)]]
#else
#define __MXV_DEVICE_MEMORY
#endif

#define __MXV_ATOMIC(T, name, builtin, operand)                                                           \
  __MXV_DEVICE T name(T* address, T value) {                                                              \
    __MXV_DEVICE_MEMORY { return builtin(address, operand, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); } \
  }                                                                                                       \
  __MXV_DEVICE T name##_system(T* address, T value) {                                                     \
    return builtin(address, operand, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM);                        \
  }

#define __MXV_COMPARE_AND_SWAP(T, name, scope)                                                                  \
  __MXV_DEVICE T name(T* address, T expected, T value) {                                                        \
    __hip_atomic_compare_exchange_strong(address, &expected, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED, scope); \
    return expected;                                                                                            \
  }

#define __MXV_ARITHMETIC_ATOMICS(T)                              \
  __MXV_ATOMIC(T, atomicAdd, __hip_atomic_fetch_add, value)      \
  __MXV_ATOMIC(T, atomicSub, __hip_atomic_fetch_add, -value)     \
  __MXV_ATOMIC(T, atomicMin, __hip_atomic_fetch_min, value)      \
  __MXV_ATOMIC(T, atomicMax, __hip_atomic_fetch_max, value)      \
  __MXV_ATOMIC(T, atomicExch, __hip_atomic_exchange, value)      \
  __MXV_COMPARE_AND_SWAP(T, atomicCAS, __HIP_MEMORY_SCOPE_AGENT) \
  __MXV_COMPARE_AND_SWAP(T, atomicCAS_system, __HIP_MEMORY_SCOPE_SYSTEM)

#define __MXV_INTEGER_ATOMICS(T)                            \
  __MXV_ARITHMETIC_ATOMICS(T)                               \
  __MXV_ATOMIC(T, atomicAnd, __hip_atomic_fetch_and, value) \
  __MXV_ATOMIC(T, atomicOr, __hip_atomic_fetch_or, value)   \
  __MXV_ATOMIC(T, atomicXor, __hip_atomic_fetch_xor, value)

#define __MXV_FLOAT_ATOMICS(T)                                                              \
  __MXV_ARITHMETIC_ATOMICS(T)                                                               \
  __MXV_DEVICE T unsafeAtomicAdd(T* address, T value) { return atomicAdd(address, value); } \
  __MXV_DEVICE T unsafeAtomicMin(T* address, T value) { return atomicMin(address, value); } \
  __MXV_DEVICE T unsafeAtomicMax(T* address, T value) { return atomicMax(address, value); } \
  __MXV_DEVICE T safeAtomicAdd(T* address, T value) { return atomicAdd(address, value); }   \
  __MXV_DEVICE T safeAtomicMin(T* address, T value) { return atomicMin(address, value); }   \
  __MXV_DEVICE T safeAtomicMax(T* address, T value) { return atomicMax(address, value); }

__MXV_INTEGER_ATOMICS(int)
__MXV_INTEGER_ATOMICS(unsigned)
__MXV_INTEGER_ATOMICS(unsigned long)
__MXV_INTEGER_ATOMICS(unsigned long long)
__MXV_FLOAT_ATOMICS(float)
__MXV_FLOAT_ATOMICS(double)
__MXV_ATOMIC(long long, atomicMin, __hip_atomic_fetch_min, value)
__MXV_ATOMIC(long long, atomicMax, __hip_atomic_fetch_max, value)
__MXV_COMPARE_AND_SWAP(unsigned short, atomicCAS, __HIP_MEMORY_SCOPE_AGENT)
__MXV_COMPARE_AND_SWAP(unsigned short, atomicCAS_system, __HIP_MEMORY_SCOPE_SYSTEM)

__MXV_DEVICE void atomicAddNoRet(float* address, float value) { atomicAdd(address, value); }
__MXV_DEVICE unsigned atomicInc(unsigned* address, unsigned limit) {
  return __builtin_amdgcn_atomic_inc32(address, limit, __ATOMIC_RELAXED, "agent");
}
__MXV_DEVICE unsigned atomicDec(unsigned* address, unsigned limit) {
  return __builtin_amdgcn_atomic_dec32(address, limit, __ATOMIC_RELAXED, "agent");
}
