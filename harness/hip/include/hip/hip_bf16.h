#pragma once

#include <hip/hip_runtime.h>

struct __hip_bfloat16 {
  __bf16 value;
  __hip_bfloat16() = default;
  __MXV_BOTH __hip_bfloat16(float x) : value(x) {}
  __MXV_BOTH operator float() const { return value; }
};
__MXV_BOTH float __bfloat162float(__hip_bfloat16 x) { return x; }
__MXV_BOTH __hip_bfloat16 __float2bfloat16(float x) { return x; }
