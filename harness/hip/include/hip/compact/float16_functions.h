// The functions that __half and __hip_bfloat16 share. Each of the two headers includes this, having defined
//   __MXV_T, __MXV_T2   the type and its pair
//   __MXV_NATIVE        the compiler's type that it wraps
//   __MXV_WIDE          the type in which fused multiply-adds, minima and maxima are computed
//   __MXV_WITH_OPERATORS

#define __MXV_PAIR(name, single) \
  __MXV_OPTIONAL __MXV_BOTH __MXV_T2 name(__MXV_T2 a, __MXV_T2 b) { return {single(a.x, b.x), single(a.y, b.y)}; }

__MXV_BOTH bool __hisnan(__MXV_T a) { return __builtin_isnan(float(a.native())); }
__MXV_BOTH int __hisinf(__MXV_T a) { return __builtin_isinf(float(a.native())) != 0; }
__MXV_BOTH __MXV_T2 __hisnan2(__MXV_T2 a) { return {__MXV_NATIVE(__hisnan(a.x)), __MXV_NATIVE(__hisnan(a.y))}; }
__MXV_BOTH __MXV_T __hneg(__MXV_T a) { return __MXV_T::of_bits(a.bits() ^ 0x8000); }
__MXV_BOTH __MXV_T __habs(__MXV_T a) { return __MXV_T::of_bits(a.bits() & 0x7fff); }
__MXV_BOTH __MXV_T2 __hneg2(__MXV_T2 a) { return {__hneg(a.x), __hneg(a.y)}; }
__MXV_BOTH __MXV_T2 __habs2(__MXV_T2 a) { return {__habs(a.x), __habs(a.y)}; }
__MXV_BOTH __MXV_T __clamp_01(__MXV_T a) { return a.native() < 0 ? 0 : a.native() > 1 ? 1 : a.native(); }

#define __MXV_ARITHMETIC(name, pair_name, op)                                                           \
  __MXV_BOTH __MXV_T name(__MXV_T a, __MXV_T b) { return __MXV_NATIVE(a.native() op b.native()); }      \
  __MXV_OPTIONAL __MXV_BOTH __MXV_T name##_sat(__MXV_T a, __MXV_T b) { return __clamp_01(name(a, b)); } \
  __MXV_BOTH __MXV_T2 pair_name(__MXV_T2 a, __MXV_T2 b) { return a.data op b.data; }                    \
  __MXV_PAIR(pair_name##_sat, name##_sat)
__MXV_ARITHMETIC(__hadd, __hadd2, +)
__MXV_ARITHMETIC(__hsub, __hsub2, -)
__MXV_ARITHMETIC(__hmul, __hmul2, *)
__MXV_ARITHMETIC(__hdiv, __h2div, /)

__MXV_DEVICE __MXV_T __hfma(__MXV_T a, __MXV_T b, __MXV_T c) {
  return __MXV_NATIVE(
      __builtin_elementwise_fma(__MXV_WIDE(a.native()), __MXV_WIDE(b.native()), __MXV_WIDE(c.native())));
}
__MXV_OPTIONAL __MXV_DEVICE __MXV_T __hfma_sat(__MXV_T a, __MXV_T b, __MXV_T c) { return __clamp_01(__hfma(a, b, c)); }
__MXV_DEVICE __MXV_T2 __hfma2(__MXV_T2 a, __MXV_T2 b, __MXV_T2 c) {
  return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}

#define __MXV_EXTREME(name, function)                                              \
  __MXV_BOTH __MXV_T name(__MXV_T a, __MXV_T b) {                                  \
    return __MXV_NATIVE(function(__MXV_WIDE(a.native()), __MXV_WIDE(b.native()))); \
  }                                                                                \
  __MXV_OPTIONAL __MXV_BOTH __MXV_T name##_nan(__MXV_T a, __MXV_T b) {             \
    return __hisnan(a) ? a : __hisnan(b) ? b : name(a, b);                         \
  }                                                                                \
  __MXV_PAIR(name##2, name)
__MXV_EXTREME(__hmax, __builtin_elementwise_max)
__MXV_EXTREME(__hmin, __builtin_elementwise_min)

// A name that ends in u also holds for NaN. The pair forms give 1.0 or 0.0 for each half, or whether both hold.
#define __MXV_COMPARISON(name, condition)                                          \
  __MXV_BOTH bool __h##name(__MXV_T left, __MXV_T right) {                         \
    const __MXV_NATIVE a = left.native(), b = right.native();                      \
    return condition;                                                              \
  }                                                                                \
  __MXV_BOTH __MXV_T2 __h##name##2(__MXV_T2 a, __MXV_T2 b) {                       \
    return {__MXV_NATIVE(__h##name(a.x, b.x)), __MXV_NATIVE(__h##name(a.y, b.y))}; \
  }                                                                                \
  __MXV_BOTH bool __hb##name##2(__MXV_T2 a, __MXV_T2 b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }
__MXV_COMPARISON(eq, a == b)
__MXV_COMPARISON(ne, a != b)
__MXV_COMPARISON(lt, a < b)
__MXV_COMPARISON(le, a <= b)
__MXV_COMPARISON(gt, a > b)
__MXV_COMPARISON(ge, a >= b)
__MXV_COMPARISON(equ, !(a < b) && !(a > b))
__MXV_COMPARISON(neu, a != b)
__MXV_COMPARISON(ltu, !(a >= b))
__MXV_COMPARISON(leu, !(a > b))
__MXV_COMPARISON(gtu, !(a <= b))
__MXV_COMPARISON(geu, !(a < b))

#define __MXV_FUNCTION(name, function)                                                          \
  __MXV_DEVICE __MXV_T h##name(__MXV_T a) { return __MXV_NATIVE(function(float(a.native()))); } \
  __MXV_DEVICE __MXV_T2 h2##name(__MXV_T2 a) { return {h##name(a.x), h##name(a.y)}; }
__MXV_FUNCTION(ceil, ceilf)
__MXV_FUNCTION(floor, floorf)
__MXV_FUNCTION(rint, rintf)
__MXV_FUNCTION(trunc, truncf)
__MXV_FUNCTION(sin, sinf)
__MXV_FUNCTION(cos, cosf)
__MXV_FUNCTION(exp, expf)
__MXV_FUNCTION(exp2, exp2f)
__MXV_FUNCTION(exp10, exp10f)
__MXV_FUNCTION(log, logf)
__MXV_FUNCTION(log2, log2f)
__MXV_FUNCTION(log10, log10f)
__MXV_FUNCTION(sqrt, sqrtf)
__MXV_FUNCTION(rsqrt, rsqrtf)
__MXV_FUNCTION(rcp, 1.0f /)

__MXV_BOTH float __low2float(__MXV_T2 a) { return a.x.native(); }
__MXV_BOTH float __high2float(__MXV_T2 a) { return a.y.native(); }
__MXV_BOTH __MXV_T2 __lowhigh2highlow(__MXV_T2 a) { return {a.y, a.x}; }

#define __MXV_OPERATOR(T, op, function)                                       \
  __MXV_BOTH T operator op(const T& a, const T& b) { return function(a, b); } \
  __MXV_BOTH T& operator op## = (T & a, const T& b) { return a = function(a, b); }
#define __MXV_RELATION(T, op, expression) \
  __MXV_BOTH bool operator op(const T& a, const T& b) { return expression; }

#if __MXV_WITH_OPERATORS
__MXV_OPERATOR(__MXV_T, +, __hadd)
__MXV_OPERATOR(__MXV_T, -, __hsub)
__MXV_OPERATOR(__MXV_T, *, __hmul)
__MXV_OPERATOR(__MXV_T, /, __hdiv)
__MXV_OPERATOR(__MXV_T2, +, __hadd2)
__MXV_OPERATOR(__MXV_T2, -, __hsub2)
__MXV_OPERATOR(__MXV_T2, *, __hmul2)
__MXV_OPERATOR(__MXV_T2, /, __h2div)
__MXV_RELATION(__MXV_T, ==, __heq(a, b))
__MXV_RELATION(__MXV_T, !=, __hne(a, b))
__MXV_RELATION(__MXV_T, <, __hlt(a, b))
__MXV_RELATION(__MXV_T, <=, __hle(a, b))
__MXV_RELATION(__MXV_T, >, __hgt(a, b))
__MXV_RELATION(__MXV_T, >=, __hge(a, b))
__MXV_RELATION(__MXV_T2, ==, __hbeq2(a, b))
__MXV_RELATION(__MXV_T2, !=, !__hbeq2(a, b))
__MXV_BOTH __MXV_T operator+(const __MXV_T& a) { return a; }
__MXV_BOTH __MXV_T operator-(const __MXV_T& a) { return __hneg(a); }
__MXV_BOTH __MXV_T2 operator+(const __MXV_T2& a) { return a; }
__MXV_BOTH __MXV_T2 operator-(const __MXV_T2& a) { return __hneg2(a); }
__MXV_BOTH __MXV_T& operator++(__MXV_T& a) { return a += __MXV_NATIVE(1); }
__MXV_BOTH __MXV_T& operator--(__MXV_T& a) { return a -= __MXV_NATIVE(1); }
__MXV_BOTH __MXV_T operator++(__MXV_T& a, int) {
  const __MXV_T old = a;
  return ++a, old;
}
__MXV_BOTH __MXV_T operator--(__MXV_T& a, int) {
  const __MXV_T old = a;
  return --a, old;
}
#endif

__MXV_DEVICE __MXV_T2 unsafeAtomicAdd(__MXV_T2* address, __MXV_T2 value);

/// The hardware adds whole pairs, so the neighbour gets -0, which changes nothing.
__MXV_OPTIONAL __MXV_DEVICE __MXV_T unsafeAtomicAdd(__MXV_T* address, __MXV_T value) {
  const __MXV_T nothing = __MXV_T::of_bits(0x8000);
  const bool is_high = reinterpret_cast<size_t>(address) & 2;
  const __MXV_T2 old = unsafeAtomicAdd(reinterpret_cast<__MXV_T2*>(address - is_high),
                                       is_high ? __MXV_T2(nothing, value) : __MXV_T2(value, nothing));
  return is_high ? old.y : old.x;
}

__MXV_OPTIONAL __MXV_DEVICE __MXV_T atomicAdd(__MXV_T* address, __MXV_T value) {
  return unsafeAtomicAdd(address, value);
}
__MXV_OPTIONAL __MXV_DEVICE __MXV_T2 atomicAdd(__MXV_T2* address, __MXV_T2 value) {
  return unsafeAtomicAdd(address, value);
}

#undef __MXV_T
#undef __MXV_T2
#undef __MXV_NATIVE
#undef __MXV_WIDE
#undef __MXV_WITH_OPERATORS
