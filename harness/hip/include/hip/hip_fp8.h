// The 8-bit floats. Device code converts the OCP formats with gfx950's instructions, as HIP does.
#pragma once

#include <hip/compact/minifloat.h>
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

#define HIP_FP8_TYPE_OCP 1
#define HIP_FP8_TYPE_FNUZ 0

enum __hip_fp8_interpretation_t { __HIP_E4M3 = 0, __HIP_E5M2 = 1, __HIP_E4M3_FNUZ = 2, __HIP_E5M2_FNUZ = 3 };
enum __hip_saturation_t { __HIP_NOSAT = 0, __HIP_SATFINITE = 1 };

using __hip_fp8_storage_t = unsigned char;
using __hip_fp8x2_storage_t = unsigned short;
using __hip_fp8x4_storage_t = unsigned;

namespace __mxv {

__MXV_BOTH Minifloat fp8_format(__hip_fp8_interpretation_t kind) {
  if (kind == __HIP_E4M3) return {3, 7, 0x7e};
  if (kind == __HIP_E5M2) return {2, 15, 0x7b};
  return kind == __HIP_E4M3_FNUZ ? Minifloat{3, 8, 0x7f} : Minifloat{2, 16, 0x7f};
}

__MXV_BOTH float fp8_to_float(unsigned char code, __hip_fp8_interpretation_t kind) {
#ifdef __HIP_DEVICE_COMPILE__
  if (kind == __HIP_E4M3) return __builtin_amdgcn_cvt_f32_fp8(code, 0);
  if (kind == __HIP_E5M2) return __builtin_amdgcn_cvt_f32_bf8(code, 0);
#endif
  const Minifloat format = fp8_format(kind);
  const unsigned magnitude = code & 0x7f;
  const bool is_special = kind >= __HIP_E4M3_FNUZ ? code == 0x80 : magnitude > format.largest;
  const unsigned special = kind == __HIP_E5M2 && magnitude == 0x7c ? 0x7f800000 : 0x7fc00000;
  const float value = is_special ? __builtin_bit_cast(float, special) : format.decode(magnitude);
  return code & 0x80 ? -value : value;
}

}  // namespace __mxv

__MXV_BOTH __hip_fp8_storage_t __hip_cvt_double_to_fp8(double x, __hip_saturation_t saturation,
                                                       __hip_fp8_interpretation_t kind) {
  const __mxv::Minifloat format = __mxv::fp8_format(kind);
  const bool no_negative_zero = kind >= __HIP_E4M3_FNUZ;
  const unsigned sign = __builtin_signbit(x) ? 0x80 : 0;
  if (__builtin_isnan(x)) return no_negative_zero ? 0x80 : sign | 0x7f;
  if (saturation == __HIP_NOSAT && __builtin_fabs(x) > format.decode(format.largest)) {
    return no_negative_zero ? 0x80 : sign | (format.largest + 1);
  }
  const unsigned magnitude = format.encode(__builtin_fabs(x));
  return magnitude == 0 && no_negative_zero ? 0 : sign | magnitude;
}

__MXV_BOTH __hip_fp8_storage_t __hip_cvt_float_to_fp8(float x, __hip_saturation_t saturation,
                                                      __hip_fp8_interpretation_t kind) {
#ifdef __HIP_DEVICE_COMPILE__
  if (kind < __HIP_E4M3_FNUZ) {
    const float limit = kind == __HIP_E4M3 ? 448 : 57344;
    if (saturation == __HIP_SATFINITE && (~__float_as_uint(x) & 0x7f800000)) {
      x = __builtin_amdgcn_fmed3f(x, limit, -limit);
    }
    return kind == __HIP_E4M3 ? __builtin_amdgcn_cvt_pk_fp8_f32(x, x, 0, false)
                              : __builtin_amdgcn_cvt_pk_bf8_f32(x, x, 0, false);
  }
#endif
  return __hip_cvt_double_to_fp8(x, saturation, kind);
}

__MXV_BOTH __hip_fp8_storage_t __hip_cvt_halfraw_to_fp8(__half x, __hip_saturation_t saturation,
                                                        __hip_fp8_interpretation_t kind) {
  return __hip_cvt_float_to_fp8(x.native(), saturation, kind);
}
__MXV_BOTH __hip_fp8_storage_t __hip_cvt_bfloat16raw_to_fp8(__hip_bfloat16 x, __hip_saturation_t saturation,
                                                            __hip_fp8_interpretation_t kind) {
  return __hip_cvt_float_to_fp8(x.native(), saturation, kind);
}

#define __MXV_PAIR_TO_FP8(name, Pair)                                                                                \
  __MXV_BOTH __hip_fp8x2_storage_t __hip_cvt_##name##2_to_fp8x2(Pair pair, __hip_saturation_t saturation,            \
                                                                __hip_fp8_interpretation_t kind) {                   \
    return __hip_cvt_##name##_to_fp8(pair.x, saturation, kind) | __hip_cvt_##name##_to_fp8(pair.y, saturation, kind) \
                                                                     << 8;                                           \
  }
__MXV_PAIR_TO_FP8(float, float2)
__MXV_PAIR_TO_FP8(double, double2)
__MXV_PAIR_TO_FP8(halfraw, __half2)
__MXV_PAIR_TO_FP8(bfloat16raw, __hip_bfloat162)

__MXV_BOTH __half_raw __hip_cvt_fp8_to_halfraw(__hip_fp8_storage_t code, __hip_fp8_interpretation_t kind) {
  return __half(__mxv::fp8_to_float(code, kind));
}
__MXV_BOTH __half2_raw __hip_cvt_fp8x2_to_halfraw2(__hip_fp8x2_storage_t codes, __hip_fp8_interpretation_t kind) {
  return __half2(__mxv::fp8_to_float(codes, kind), __mxv::fp8_to_float(codes >> 8, kind));
}

namespace __mxv {

template <__hip_fp8_interpretation_t kKind>
struct Fp8 {
  static constexpr __hip_saturation_t __default_saturation = __HIP_SATFINITE;
  static constexpr __hip_fp8_interpretation_t __default_interpret = kKind;

  __hip_fp8_storage_t __x;

  Fp8() = default;
  template <class T, std::enable_if_t<__is_arithmetic(T), int> = 0>
  __MXV_BOTH Fp8(T x) : __x(__hip_cvt_float_to_fp8(x, __HIP_SATFINITE, kKind)) {}
  __MXV_BOTH Fp8(double x) : __x(__hip_cvt_double_to_fp8(x, __HIP_SATFINITE, kKind)) {}
  __MXV_BOTH Fp8(__half x) : Fp8(x.native()) {}
  __MXV_BOTH Fp8(__hip_bfloat16 x) : Fp8(x.native()) {}

  __MXV_BOTH operator float() const { return fp8_to_float(__x, kKind); }
  __MXV_BOTH operator __half() const { return float(*this); }
  __MXV_BOTH operator __hip_bfloat16() const { return float(*this); }
};

template <__hip_fp8_interpretation_t kKind>
struct Fp8x2 {
  __hip_fp8x2_storage_t __x;

  Fp8x2() = default;
  __MXV_BOTH Fp8x2(float2 pair) : __x(__hip_cvt_float2_to_fp8x2(pair, __HIP_SATFINITE, kKind)) {}
  __MXV_BOTH Fp8x2(double2 pair) : __x(__hip_cvt_double2_to_fp8x2(pair, __HIP_SATFINITE, kKind)) {}
  __MXV_BOTH Fp8x2(__half2 pair) : Fp8x2(__half22float2(pair)) {}
  __MXV_BOTH Fp8x2(__hip_bfloat162 pair) : Fp8x2(__bfloat1622float2(pair)) {}

  __MXV_BOTH operator float2() const { return {fp8_to_float(__x, kKind), fp8_to_float(__x >> 8, kKind)}; }
  __MXV_BOTH operator __half2() const { return __hip_cvt_fp8x2_to_halfraw2(__x, kKind); }
};

template <__hip_fp8_interpretation_t kKind>
struct Fp8x4 {
  __hip_fp8x4_storage_t __x;

  Fp8x4() = default;
  __MXV_BOTH Fp8x4(Fp8x2<kKind> low, Fp8x2<kKind> high) : __x(low.__x | unsigned(high.__x) << 16) {}
  __MXV_BOTH Fp8x4(float4 a) : Fp8x4(float2(a.x, a.y), float2(a.z, a.w)) {}

  __MXV_BOTH operator float4() const {
    return {fp8_to_float(__x, kKind), fp8_to_float(__x >> 8, kKind), fp8_to_float(__x >> 16, kKind),
            fp8_to_float(__x >> 24, kKind)};
  }
};

}  // namespace __mxv

#define __MXV_FP8_TYPES(name, kind)              \
  using __hip_fp8_##name = __mxv::Fp8<kind>;     \
  using __hip_fp8x2_##name = __mxv::Fp8x2<kind>; \
  using __hip_fp8x4_##name = __mxv::Fp8x4<kind>;
__MXV_FP8_TYPES(e4m3, __HIP_E4M3)
__MXV_FP8_TYPES(e5m2, __HIP_E5M2)
__MXV_FP8_TYPES(e4m3_fnuz, __HIP_E4M3_FNUZ)
__MXV_FP8_TYPES(e5m2_fnuz, __HIP_E5M2_FNUZ)
