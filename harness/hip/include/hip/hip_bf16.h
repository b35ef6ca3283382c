// __hip_bfloat16 and its pair. Conversions round to nearest, ties to even.
#pragma once

#include <hip/hip_runtime.h>

using __bf16_2 = __bf16 __attribute__((ext_vector_type(2)));

struct alignas(2) __hip_bfloat16_raw {
  unsigned short x;
};
struct alignas(4) __hip_bfloat162_raw {
  unsigned short x, y;
};

struct __hip_bfloat16 {
  __hip_bfloat16() = default;
  __MXV_BOTH constexpr __hip_bfloat16(__hip_bfloat16_raw raw) : __x(__builtin_bit_cast(__bf16, raw.x)) {}
  template <class T, std::enable_if_t<__is_arithmetic(T) || __is_enum(T), int> = 0>
  __MXV_BOTH constexpr __hip_bfloat16(T x) : __x(static_cast<__bf16>(x)) {}

  __MXV_BOTH operator __hip_bfloat16_raw() const { return {bits()}; }
#define __MXV_CONVERSION(T) \
  __MXV_BOTH operator T() const { return static_cast<T>(__x); }
  // clang-format off
  __MXV_CONVERSION(__bf16) __MXV_CONVERSION(float) __MXV_CONVERSION(bool) __MXV_CONVERSION(char)
  __MXV_CONVERSION(signed char) __MXV_CONVERSION(unsigned char) __MXV_CONVERSION(short) __MXV_CONVERSION(unsigned short)
  __MXV_CONVERSION(int) __MXV_CONVERSION(unsigned) __MXV_CONVERSION(long) __MXV_CONVERSION(unsigned long)
  __MXV_CONVERSION(long long) __MXV_CONVERSION(unsigned long long)

  __MXV_BOTH __bf16 native() const { return __x; }
  // clang-format on
  __MXV_BOTH unsigned short bits() const { return __builtin_bit_cast(unsigned short, __x); }
  static __MXV_BOTH __hip_bfloat16 of_bits(unsigned short bits) { return __hip_bfloat16_raw{bits}; }

 protected:
  __bf16 __x;
};

struct __hip_bfloat162 {
  union {
    struct {
      __hip_bfloat16 x, y;
    };
    __bf16_2 data;
  };

  __hip_bfloat162() = default;
  __MXV_BOTH constexpr __hip_bfloat162(const __hip_bfloat16& x, const __hip_bfloat16& y) : x(x), y(y) {}
  __MXV_BOTH __hip_bfloat162(__bf16_2 pair) : data(pair) {}
  __MXV_BOTH __hip_bfloat162(__hip_bfloat162_raw raw) : data(__builtin_bit_cast(__bf16_2, raw)) {}

  __MXV_BOTH operator __bf16_2() const { return data; }
  __MXV_BOTH operator __hip_bfloat162_raw() const { return {x.bits(), y.bits()}; }
  __MXV_BOTH operator float2() const { return {x.native(), y.native()}; }
};

#define HIPRT_ZERO_BF16 __ushort_as_bfloat16(0x0000)
#define HIPRT_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define HIPRT_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define HIPRT_MIN_DENORM_BF16 __ushort_as_bfloat16(0x0001)
#define HIPRT_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define HIPRT_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define HIPRT_NAN_BF16 __ushort_as_bfloat16(0x7fff)

__MXV_BOTH float __bfloat162float(__hip_bfloat16 a) { return a.native(); }
__MXV_BOTH float2 __bfloat1622float2(__hip_bfloat162 a) { return a; }
__MXV_BOTH __hip_bfloat16 __float2bfloat16(float x) { return x; }
__MXV_BOTH __hip_bfloat16 __double2bfloat16(double x) { return x; }
__MXV_OPTIONAL __MXV_BOTH __hip_bfloat16 __int2bfloat16_rn(int x) { return x; }
__MXV_BOTH __hip_bfloat162 __float22bfloat162_rn(float2 a) { return {a.x, a.y}; }
__MXV_OPTIONAL __MXV_BOTH __hip_bfloat162 __floats2bfloat162_rn(float x, float y) { return {x, y}; }
__MXV_OPTIONAL __MXV_BOTH __hip_bfloat162 __float2bfloat162_rn(float x) { return {x, x}; }
__MXV_TO_FLOAT(__float2bfloat16, float, __hip_bfloat16, __bf16, unsigned short)

__MXV_BOTH short __bfloat16_as_short(__hip_bfloat16 a) { return a.bits(); }
__MXV_BOTH unsigned short __bfloat16_as_ushort(__hip_bfloat16 a) { return a.bits(); }
__MXV_BOTH __hip_bfloat16 __short_as_bfloat16(short bits) { return __hip_bfloat16::of_bits(bits); }
__MXV_BOTH __hip_bfloat16 __ushort_as_bfloat16(unsigned short bits) { return __hip_bfloat16::of_bits(bits); }

__MXV_BOTH __hip_bfloat16 __low2bfloat16(__hip_bfloat162 a) { return a.x; }
__MXV_BOTH __hip_bfloat16 __high2bfloat16(__hip_bfloat162 a) { return a.y; }
__MXV_BOTH __hip_bfloat162 __bfloat162bfloat162(__hip_bfloat16 a) { return {a, a}; }
__MXV_BOTH __hip_bfloat162 __halves2bfloat162(__hip_bfloat16 a, __hip_bfloat16 b) { return {a, b}; }
__MXV_BOTH __hip_bfloat162 __low2bfloat162(__hip_bfloat162 a) { return {a.x, a.x}; }
__MXV_BOTH __hip_bfloat162 __high2bfloat162(__hip_bfloat162 a) { return {a.y, a.y}; }
__MXV_BOTH __hip_bfloat162 __lows2bfloat162(__hip_bfloat162 a, __hip_bfloat162 b) { return {a.x, b.x}; }
__MXV_BOTH __hip_bfloat162 __highs2bfloat162(__hip_bfloat162 a, __hip_bfloat162 b) { return {a.y, b.y}; }

#define __MXV_T __hip_bfloat16
#define __MXV_T2 __hip_bfloat162
#define __MXV_NATIVE __bf16
#define __MXV_WIDE float
#define __MXV_WITH_OPERATORS 1
#include <hip/compact/float16_functions.h>

__MXV_DEVICE __hip_bfloat162 unsafeAtomicAdd(__hip_bfloat162* address, __hip_bfloat162 value) {
  using Bits = short __attribute__((ext_vector_type(2)));
  const Bits old = __builtin_amdgcn_flat_atomic_fadd_v2bf16((Bits*)address, __builtin_bit_cast(Bits, value));
  return __builtin_bit_cast(__bf16_2, old);
}
