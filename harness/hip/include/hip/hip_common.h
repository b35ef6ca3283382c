// The platform macros and the function and variable qualifiers.
#pragma once

#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__ 1
#endif

#ifdef __HIP__
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((managed))
#define __forceinline__ inline __attribute__((always_inline))
#else
#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __forceinline__ inline
#endif

#define __align__(bytes) __attribute__((aligned(bytes)))

#define __MXV_DEVICE __device__ __forceinline__
#define __MXV_BOTH __host__ __device__ __forceinline__
// For a function that some releases of HIP lack. As a template it gives way to a program's own definition.
#define __MXV_OPTIONAL template <int = 0>

// Newer compilers have dropped these.
#if defined(__HIP__) && !defined(__AMDGCN_WAVEFRONT_SIZE)
#define __AMDGCN_WAVEFRONT_SIZE 64
#define __AMDGCN_WAVEFRONT_SIZE__ 64
#endif

using __hip_int8_t = signed char;
using __hip_uint8_t = unsigned char;
using __hip_int16_t = short;
using __hip_uint16_t = unsigned short;
using __hip_int32_t = int;
using __hip_uint32_t = unsigned;
using __hip_int64_t = long long;
using __hip_uint64_t = unsigned long long;
