// The functions that clang's math headers and some kernels expect from ROCm's math library, OCML.
// A float function is its double twin, rounded. One that is missing here is an undefined symbol at link time.
#pragma once

#include <hip/compact/elementary.h>
#include <hip/compact/trigonometry.h>

#define __MXV_OCML(name, parameters, ...)                                   \
  __MXV_OCML_OF(float, __ocml_##name##_f32, parameters(float), __VA_ARGS__) \
  __MXV_OCML_OF(double, __ocml_##name##_f64, parameters(double), __VA_ARGS__)
#define __MXV_OCML_OF(T, name, parameters, ...) \
  __device__ inline T name parameters { return __VA_ARGS__; }
#define __MXV_X(T) (T x)
#define __MXV_XY(T) (T x, T y)
#define __MXV_XYZ(T) (T x, T y, T z)
#define __MXV_XN(T) (T x, int n)
#define __MXV_X_OUT(T) (T x, __attribute__((opencl_private)) T * out)
#define __MXV_OURS(name) __MXV_OCML(name, __MXV_X, __mxv::math::name(x))
#define __MXV_OURS_2(name) __MXV_OCML(name, __MXV_XY, __mxv::math::name(x, y))
#define __MXV_CLANGS(name) __MXV_OCML(name, __MXV_X, __builtin_elementwise_##name(x))
// The back end expands these for float, as it does under ROCm.
#define __MXV_CLANGS_FOR_FLOAT(name)                                           \
  __MXV_OCML_OF(float, __ocml_##name##_f32, (float x), __builtin_##name##f(x)) \
  __MXV_OCML_OF(double, __ocml_##name##_f64, (double x), __mxv::math::name(x))

extern "C" {
// clang-format off
__MXV_OURS(sin) __MXV_OURS(cos) __MXV_OURS(tan) __MXV_OURS(sinpi) __MXV_OURS(cospi)
__MXV_OURS(asin) __MXV_OURS(acos) __MXV_OURS(atan) __MXV_OURS_2(atan2)
__MXV_OURS(sinh) __MXV_OURS(cosh) __MXV_OURS(tanh) __MXV_OURS(asinh) __MXV_OURS(acosh) __MXV_OURS(atanh)
__MXV_OURS(expm1) __MXV_OURS(log1p) __MXV_OURS(cbrt) __MXV_OURS(erf) __MXV_OURS(erfc)
__MXV_OURS_2(pow) __MXV_OURS_2(hypot) __MXV_OURS_2(fmod) __MXV_OURS_2(remainder)
__MXV_CLANGS(floor) __MXV_CLANGS(ceil) __MXV_CLANGS(trunc) __MXV_CLANGS(rint) __MXV_CLANGS(nearbyint)
__MXV_CLANGS(round) __MXV_CLANGS(sqrt)
__MXV_CLANGS_FOR_FLOAT(exp) __MXV_CLANGS_FOR_FLOAT(exp2) __MXV_CLANGS_FOR_FLOAT(exp10)
__MXV_CLANGS_FOR_FLOAT(log) __MXV_CLANGS_FOR_FLOAT(log2) __MXV_CLANGS_FOR_FLOAT(log10)

__MXV_OCML(fabs, __MXV_X, __builtin_elementwise_abs(x))
__MXV_OCML(fmax, __MXV_XY, __builtin_elementwise_max(x, y))
__MXV_OCML(fmin, __MXV_XY, __builtin_elementwise_min(x, y))
__MXV_OCML(copysign, __MXV_XY, __builtin_elementwise_copysign(x, y))
__MXV_OCML(fma, __MXV_XYZ, __builtin_elementwise_fma(x, y, z))
__MXV_OCML(fdim, __MXV_XY, x <= y ? 0 : x - y)
__MXV_OCML(ldexp, __MXV_XN, __builtin_ldexp(x, n))
__MXV_OCML(scalbn, __MXV_XN, __builtin_ldexp(x, n))
__MXV_OCML(pown, __MXV_XN, __mxv::math::pow(x, n))
__MXV_OCML(logb, __MXV_X, x == 0 ? -__mxv::math::kInfinity : __builtin_isfinite(x) ? __mxv::math::ilogb(x) : x * x)
__MXV_OCML(rcbrt, __MXV_X, 1 / __mxv::math::cbrt(x))
__MXV_OCML(rhypot, __MXV_XY, 1 / __mxv::math::hypot(x, y))
__MXV_OCML(len3, __MXV_XYZ, __mxv::math::hypot(__mxv::math::hypot(x, y), z))
__MXV_OCML(rlen3, __MXV_XYZ, 1 / __mxv::math::hypot(__mxv::math::hypot(x, y), z))
__MXV_OCML(ncdf, __MXV_X, __mxv::math::erfc(x * -0x1.6a09e667f3bcdp-1) / 2)
__MXV_OCML(sincos, __MXV_X_OUT, *out = __mxv::math::cos(x), __mxv::math::sin(x))
__MXV_OCML(sincospi, __MXV_X_OUT, *out = __mxv::math::cospi(x), __mxv::math::sinpi(x))
__MXV_OCML(modf, __MXV_X_OUT, *out = __builtin_trunc(x), __builtin_copysign(__builtin_isinf(x) ? 0 : x - *out, x))
    // clang-format on

    __device__ inline int __ocml_ilogb_f32(float x) {
  return __mxv::math::ilogb(x);
}
__device__ inline int __ocml_ilogb_f64(double x) { return __mxv::math::ilogb(x); }

__device__ inline float __ocml_nextafter_f32(float x, float y) {
  if (__builtin_isunordered(x, y)) return x + y;
  if (x == y) return y;
  if (x == 0) return __builtin_copysignf(0x1p-149f, y);
  return __builtin_bit_cast(float, __builtin_bit_cast(int, x) + ((x < y) == (x > 0) ? 1 : -1));
}

__device__ inline double __ocml_rsqrt_f64(double x) { return 1 / __builtin_sqrt(x); }
__device__ inline float __ocml_rsqrt_f32(float x) {
  // The instruction reads a denormal as zero.
  return x < 0x1p-126f ? __builtin_amdgcn_rsqf(x * 0x1p24f) * 0x1p12f : __builtin_amdgcn_rsqf(x);
}

__device__ inline float __ocml_native_sin_f32(float x) { return __builtin_sinf(x); }
__device__ inline float __ocml_native_cos_f32(float x) { return __builtin_cosf(x); }
__device__ inline float __ocml_native_sqrt_f32(float x) { return __builtin_amdgcn_sqrtf(x); }
__device__ inline float __ocml_native_exp_f32(float x) { return __builtin_amdgcn_exp2f(x * 0x1.715476p0f); }
__device__ inline float __ocml_native_log_f32(float x) { return __builtin_amdgcn_logf(x) * 0x1.62e430p-1f; }
__device__ inline float __ocml_native_log2_f32(float x) { return __builtin_amdgcn_logf(x); }
__device__ inline float __ocml_native_log10_f32(float x) { return __builtin_amdgcn_logf(x) * 0x1.344136p-2f; }
}
