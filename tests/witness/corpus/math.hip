// The bounds are in units in the last place, against the host's long double functions.

#include "witness.hpp"

template <class T>
struct Math {
  static BOTH int bound(int for_float, int for_double) { return sizeof(T) == 4 ? for_float : for_double; }

  static BOTH void run(Thread& t) {
#define WITHIN(float_ulps, double_ulps, name, ...) \
  NEAR(bound(float_ulps, double_ulps), name(__VA_ARGS__), T(name##l(__VA_ARGS__)))
    OPERANDS(T);
    WITHIN(2, 2, exp, a), WITHIN(1, 2, exp2, a), WITHIN(1, 3, expm1, a);
    WITHIN(3, 1, log, a), WITHIN(1, 1, log2, a), WITHIN(3, 1, log10, a), WITHIN(1, 2, log1p, a);
    WITHIN(1, 8, pow, a, b), WITHIN(1, 2, cbrt, a), WITHIN(1, 2, hypot, a, b);
    WITHIN(1, 2, sin, a), WITHIN(1, 2, cos, a), WITHIN(1, 4, tan, a);
    WITHIN(1, 4, asin, a), WITHIN(1, 4, acos, a), WITHIN(1, 3, atan2, a, b);
    WITHIN(1, 4, sinh, a), WITHIN(1, 4, cosh, a), WITHIN(1, 4, tanh, a);
    WITHIN(1, 4, asinh, a), WITHIN(1, 4, acosh, a), WITHIN(1, 4, atanh, a);
    WITHIN(1, 8, erf, a), WITHIN(1, 16, erfc, a);
  }
};
WITNESS(Math<f32>);
WITNESS(Math<f64>);

/// Quantisers take scales from these, and rely on powers of two being exact.
struct PowersOfTwo {
  static BOTH void run(Thread& t) {
    const int n = t.index % 277 - 149;
    const f32 power = ldexpf(1, n);
    SAME(exp2f(n), power), SAME(powf(2, f32(n)), power), SAME(log2f(power), f32(n)), SAME(ilogbf(power), n);
    SAME(exp2(f64(n)), f64(power)), SAME(log2(f64(power)), f64(n));
  }
};
WITNESS(PowersOfTwo);

struct FastMath {
  static BOTH void run(Thread& t) {
    const f32 x = 0.125f + t.index * (1.0f / kInputCount);
    NEAR(1, rsqrtf(t.get<f32>(0)), f32(1 / sqrt(f64(t.get<f32>(0)))));
    NEAR(1, __builtin_amdgcn_rcpf(x), 1 / x), NEAR(1, __fsqrt_rn(x), sqrtf(x)), NEAR(3, __expf(x), expf(x));
    NEAR(4, __sinf(x), sinf(x)), NEAR(6, __cosf(x), cosf(x)), NEAR(3, __logf(x), logf(x));
    NEAR(1, __builtin_elementwise_exp2(f16(x)), f16(exp2f(f16(x)))),
        NEAR(1, __builtin_elementwise_log2(f16(x)), f16(log2f(f16(x))));
  }
};
WITNESS(FastMath);
