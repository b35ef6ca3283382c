// What a HIP compiler provides before the first line of a file: the qualifiers and the math functions.
#pragma once

#ifdef __HIP__
#include <hip/hip_common.h>
#include <hip/hip_version.h>

// The order matters: <cstdio> and <cmath> must find the device overloads already declared.
// clang-format off
#include <hip/compact/assert.h>
#include <cmath>
#include <cstdlib>
#include <new>
#include <stdlib.h>

// clang's own math headers, the ones that it uses with ROCm. What they leave to ROCm's device library is in ocml.h.
#include <__clang_hip_libdevice_declares.h>
#include <__clang_hip_math.h>
#include <__clang_hip_stdlib.h>
#include <__clang_cuda_math_forward_declares.h>
#include <__clang_hip_cmath.h>
// clang-format on

__MXV_DEVICE void* operator new(size_t, void* place) noexcept { return place; }
__MXV_DEVICE void* operator new[](size_t, void* place) noexcept { return place; }
__MXV_DEVICE void operator delete(void*, void*) noexcept {}
__MXV_DEVICE void operator delete[](void*, void*) noexcept {}

#ifndef __HIP_DEVICE_COMPILE__
#include <hip/compact/host_bf16.h>
#elif !defined(MXV_HIP_HAS_OCML)
#include <hip/compact/ocml.h>
#endif
#endif
