// __half and its pair.
#pragma once

#include <hip/hip_runtime.h>

using _Float16_2 = _Float16 __attribute__((ext_vector_type(2)));

struct __half_raw {
  union {
    _Float16 data;
    unsigned short x;
  };
};
struct __half2_raw {
  union {
    struct {
      __half_raw x, y;
    };
    _Float16_2 data;
  };
};

struct __half {
  __half() = default;
  __MXV_BOTH constexpr __half(__half_raw raw) : data(raw.data) {}
  template <class T, std::enable_if_t<__is_arithmetic(T), int> = 0>
  __MXV_BOTH constexpr __half(T x) : data(static_cast<_Float16>(x)) {}

  __MXV_BOTH operator __half_raw() const { return {data}; }
  // PyTorch's extensions define this macro, so that their own half type's conversions stay unambiguous.
#ifndef __HIP_NO_HALF_CONVERSIONS__
  template <class T, std::enable_if_t<__is_arithmetic(T), int> = 0>
  __MXV_BOTH operator T() const {
    return static_cast<T>(data);
  }
#endif

  __MXV_BOTH _Float16 native() const { return data; }
  __MXV_BOTH unsigned short bits() const { return __builtin_bit_cast(unsigned short, data); }
  static __MXV_BOTH __half of_bits(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }

 protected:
  _Float16 data;
};

struct __half2 {
  union {
    struct {
      __half x, y;
    };
    _Float16_2 data;
  };

  __half2() = default;
  __MXV_BOTH constexpr __half2(const __half& x, const __half& y) : x(x), y(y) {}
  __MXV_BOTH __half2(_Float16_2 pair) : data(pair) {}
  __MXV_BOTH __half2(__half2_raw raw) : data(raw.data) {}

  __MXV_BOTH operator _Float16_2() const { return data; }
  __MXV_BOTH operator __half2_raw() const { return __builtin_bit_cast(__half2_raw, data); }
};

#ifndef HIP_NO_HALF
using half = __half;
using half2 = __half2;
#endif

__MXV_BOTH float __half2float(__half a) { return a.native(); }
__MXV_BOTH float2 __half22float2(__half2 a) { return {a.x.native(), a.y.native()}; }
__MXV_BOTH __half __float2half(float x) { return x; }
__MXV_OPTIONAL __MXV_BOTH __half __double2half(double x) { return x; }
__MXV_BOTH __half2 __float2half2_rn(float x) { return {x, x}; }
__MXV_BOTH __half2 __floats2half2_rn(float x, float y) { return {x, y}; }
__MXV_BOTH __half2 __float22half2_rn(float2 a) { return {a.x, a.y}; }
__MXV_TO_FLOAT(__float2half, float, __half, _Float16, unsigned short)

// HIP ignores the rounding in these names: to an integer it truncates, and from one it rounds to nearest.
#define __MXV_HALF_AND_INTEGER_AS(name, T, rounding)                         \
  __MXV_DEVICE T __half2##name##_##rounding(__half a) { return a.native(); } \
  __MXV_DEVICE __half __##name##2half_##rounding(T x) { return x; }
#define __MXV_HALF_AND_INTEGER(name, T)  \
  __MXV_HALF_AND_INTEGER_AS(name, T, rn) \
  __MXV_HALF_AND_INTEGER_AS(name, T, rz) \
  __MXV_HALF_AND_INTEGER_AS(name, T, rd) \
  __MXV_HALF_AND_INTEGER_AS(name, T, ru)
__MXV_HALF_AND_INTEGER(short, short)
__MXV_HALF_AND_INTEGER(ushort, unsigned short)
__MXV_HALF_AND_INTEGER(int, int)
__MXV_HALF_AND_INTEGER(uint, unsigned)
__MXV_HALF_AND_INTEGER(ll, long long)
__MXV_HALF_AND_INTEGER(ull, unsigned long long)

__MXV_BOTH short __half_as_short(__half a) { return a.bits(); }
__MXV_BOTH unsigned short __half_as_ushort(__half a) { return a.bits(); }
__MXV_BOTH __half __short_as_half(short bits) { return __half::of_bits(bits); }
__MXV_BOTH __half __ushort_as_half(unsigned short bits) { return __half::of_bits(bits); }

__MXV_BOTH __half __low2half(__half2 a) { return a.x; }
__MXV_BOTH __half __high2half(__half2 a) { return a.y; }
__MXV_BOTH __half2 make_half2(__half a, __half b) { return {a, b}; }
__MXV_BOTH __half2 __half2half2(__half a) { return {a, a}; }
__MXV_BOTH __half2 __halves2half2(__half a, __half b) { return {a, b}; }
__MXV_BOTH __half2 __low2half2(__half2 a) { return {a.x, a.x}; }
__MXV_BOTH __half2 __high2half2(__half2 a) { return {a.y, a.y}; }
__MXV_BOTH __half2 __lows2half2(__half2 a, __half2 b) { return {a.x, b.x}; }
__MXV_BOTH __half2 __highs2half2(__half2 a, __half2 b) { return {a.y, b.y}; }

#define __MXV_T __half
#define __MXV_T2 __half2
#define __MXV_NATIVE _Float16
#define __MXV_WIDE _Float16
#ifdef __HIP_NO_HALF_OPERATORS__
#define __MXV_WITH_OPERATORS 0
#else
#define __MXV_WITH_OPERATORS 1
#endif
#include <hip/compact/float16_functions.h>

__MXV_DEVICE __half2 unsafeAtomicAdd(__half2* address, __half2 value) {
  return __builtin_amdgcn_flat_atomic_fadd_v2f16(&address->data, value.data);
}
__MXV_DEVICE float amd_mixed_dot(__half2 a, __half2 b, float sum, bool saturate) {
  return __ockl_fdot2(a.data, b.data, sum, saturate);
}
