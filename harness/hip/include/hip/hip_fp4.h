// E2M1. Device code converts with gfx950's instructions. As in HIP, every rounding mode rounds to nearest.
#pragma once

#include <hip/compact/ocp_types.h>
#include <hip/hip_fp8.h>

enum __hip_fp4_interpretation_t { __HIP_E2M1 = 0 };
enum hipRoundMode { hipRoundNearest = 0, hipRoundZero = 1, hipRoundPosInf = 2, hipRoundMinInf = 3 };

using __hip_fp4_storage_t = unsigned char;
using __hip_fp4x2_storage_t = unsigned char;
using __hip_fp4x4_storage_t = unsigned short;

namespace __mxv {

__MXV_BOTH unsigned char to_fp4x2(float x, float y) {
#ifdef __HIP_DEVICE_COMPILE__
  return __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(0, x, y, 1.0f, 0);
#else
  const auto code = [](float a) {
    return (__builtin_signbit(a) ? 8 : 0) | Minifloat{1, 1, 7}.encode(__builtin_fabs(a));
  };
  return code(x) | code(y) << 4;
#endif
}

__MXV_BOTH float2 from_fp4x2(unsigned char codes) {
#ifdef __HIP_DEVICE_COMPILE__
  const auto pair = __builtin_amdgcn_cvt_scalef32_pk_f32_fp4(codes, 1.0f, 0);
  return {pair[0], pair[1]};
#else
  const auto value = [](unsigned code) { return (code & 8 ? -1 : 1) * Minifloat{1, 1, 7}.decode(code & 7); };
  return {value(codes), value(codes >> 4)};
#endif
}

}  // namespace __mxv

#define __MXV_TO_FP4(name, T, Pair, as_float)                                                                          \
  __MXV_BOTH __hip_fp4_storage_t __hip_cvt_##name##_to_fp4(T x, __hip_fp4_interpretation_t, hipRoundMode) {            \
    return __mxv::to_fp4x2(as_float(x), 0);                                                                            \
  }                                                                                                                    \
  __MXV_BOTH __hip_fp4x2_storage_t __hip_cvt_##name##2_to_fp4x2(Pair pair, __hip_fp4_interpretation_t, hipRoundMode) { \
    return __mxv::to_fp4x2(as_float(pair.x), as_float(pair.y));                                                        \
  }
__MXV_TO_FP4(float, float, float2, float)
__MXV_TO_FP4(double, double, double2, float)
__MXV_TO_FP4(halfraw, __half, __half2, __half2float)
__MXV_TO_FP4(bfloat16raw, __hip_bfloat16, __hip_bfloat162, __bfloat162float)

__MXV_BOTH __half_raw __hip_cvt_fp4_to_halfraw(__hip_fp4_storage_t code, __hip_fp4_interpretation_t) {
  return __half(__mxv::from_fp4x2(code).x);
}
__MXV_BOTH __half2_raw __hip_cvt_fp4x2_to_halfraw2(__hip_fp4x2_storage_t codes, __hip_fp4_interpretation_t) {
  return __float22half2_rn(__mxv::from_fp4x2(codes));
}

struct __hip_fp4_e2m1 {
  __hip_fp4_storage_t __x;

  __hip_fp4_e2m1() = default;
  template <class T, std::enable_if_t<__is_arithmetic(T), int> = 0>
  __MXV_BOTH explicit __hip_fp4_e2m1(T x) : __x(__mxv::to_fp4x2(x, 0)) {}
  __MXV_BOTH explicit __hip_fp4_e2m1(__half x) : __hip_fp4_e2m1(x.native()) {}
  __MXV_BOTH explicit __hip_fp4_e2m1(__hip_bfloat16 x) : __hip_fp4_e2m1(x.native()) {}

  __MXV_BOTH operator float() const { return __mxv::from_fp4x2(__x).x; }
  __MXV_BOTH operator __half_raw() const { return __half(float(*this)); }
  __MXV_BOTH operator __hip_bfloat16_raw() const { return __hip_bfloat16(float(*this)); }
};

struct __hip_fp4x2_e2m1 {
  __hip_fp4x2_storage_t __x;

  __hip_fp4x2_e2m1() = default;
  __MXV_BOTH explicit __hip_fp4x2_e2m1(float2 pair) : __x(__mxv::to_fp4x2(pair.x, pair.y)) {}
  __MXV_BOTH explicit __hip_fp4x2_e2m1(double2 pair) : __x(__mxv::to_fp4x2(pair.x, pair.y)) {}
  __MXV_BOTH explicit __hip_fp4x2_e2m1(__half2 pair) : __hip_fp4x2_e2m1(__half22float2(pair)) {}
  __MXV_BOTH explicit __hip_fp4x2_e2m1(__hip_bfloat162 pair) : __hip_fp4x2_e2m1(__bfloat1622float2(pair)) {}

  __MXV_BOTH operator float2() const { return __mxv::from_fp4x2(__x); }
  __MXV_BOTH operator __half2_raw() const { return __float22half2_rn(*this); }
  __MXV_BOTH operator __hip_bfloat162_raw() const { return __float22bfloat162_rn(*this); }
};

struct __hip_fp4x4_e2m1 {
  __hip_fp4x4_storage_t __x;

  __hip_fp4x4_e2m1() = default;
  template <class Pair>
  __MXV_BOTH explicit __hip_fp4x4_e2m1(Pair low, Pair high)
      : __x(__hip_fp4x2_e2m1(low).__x | __hip_fp4x2_e2m1(high).__x << 8) {}
  __MXV_BOTH explicit __hip_fp4x4_e2m1(float4 a) : __hip_fp4x4_e2m1(float2(a.x, a.y), float2(a.z, a.w)) {}

  __MXV_BOTH operator float4() const {
    const float2 low = __mxv::from_fp4x2(__x), high = __mxv::from_fp4x2(__x >> 8);
    return {low.x, low.y, high.x, high.y};
  }
};
