// What hipRTC provides before the first line of a program.
#pragma once

#include <hip/hip_bf16.h>
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>

// The real hipRTC has no <stdint.h>, so programs define these two themselves, often as long long.
#ifdef MXV_HIP_OWN_INT64
#define int64_t __mxv_own_int64_t
#define uint64_t __mxv_own_uint64_t
#endif
