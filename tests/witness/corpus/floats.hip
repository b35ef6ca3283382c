#include "witness.hpp"

template <class T>
struct Floats {
  static BOTH void run(Thread& t) {
    OPERANDS(T);
    SEE(T(a + b)), SEE(T(a - b)), SEE(T(a * b)), SEE(T(a / b)), SEE(T(T(1) / a)), SEE(T(-a * T(0.5))),
        SEE(T(T(3.25) - a));
    SEE(T(T(a * b) + c)), SEE(T(__builtin_elementwise_abs(a) + -b)), SEE(__builtin_elementwise_copysign(a, settled(b)));
    SEE(a < b), SEE(a <= c), SEE(a == b), SEE(a != c), SEE(!(a > b)), SEE(!(a >= c)), SEE(a < b || a > b),
        SEE(a > b ? c : -c);
    SEE(bool(__builtin_isnan(a))), SEE(bool(__builtin_isinf(a))), SEE(bool(__builtin_isnormal(a))),
        SEE(bool(__builtin_isunordered(a, b)));
    SEE(plus_zero(__builtin_elementwise_min(a, b))),
        SEE(plus_zero(__builtin_elementwise_max(__builtin_elementwise_max(a, b), c)));
    SEE(plus_zero(__builtin_elementwise_min(__builtin_elementwise_max(a, T(0)), T(1))));
    SEE(plus_zero(__builtin_elementwise_min(__builtin_elementwise_max(b, T(-6)), T(6))));
    SAME(__builtin_elementwise_maximum(a, b), T(a != a || b != b ? a + b
                                                : a == b         ? (__builtin_signbit(f64(a)) ? b : a)
                                                : a > b          ? a
                                                                 : b));
    SEE(__builtin_elementwise_floor(a)), SEE(__builtin_elementwise_ceil(a)), SEE(__builtin_elementwise_trunc(a));
    SEE(__builtin_elementwise_rint(a)), SEE(__builtin_elementwise_round(a));
    SAME(__builtin_elementwise_sqrt(a), T(sqrt(f64(a))));
    SEE(to_integer<i8>(a)), SEE(to_integer<u16>(a)), SEE(to_integer<i32>(a)), SEE(to_integer<u32>(a));
    SEE(to_integer<i64>(a)), SEE(to_integer<u64>(a));
    SEE(T(t.get<i16>(0))), SEE(T(t.get<u16>(1))), SEE(T(u8(t.get<u32>(0) >> 16)));
    SEE(f64(a)), SEE(f32(a)), SEE(f16(f32(a))), SEE(bf16(f32(a)));
    if constexpr (sizeof(T) > 2) {
      SEE(fma(a, b, c)), SEE(fma(a, T(1.7), -c)), SEE(fma(a, b, T(1.7))), SEE(f16(a)), SEE(bf16(a));
      SEE(ldexp(a, t.get<i8>(0) * 3)), SEE(fmod(a, b)), SEE(remainder(a, b));
      int exponent = 0;
      SEE(frexp(a, &exponent)), SEE(__builtin_isfinite(a) ? exponent : 0);
    }
  }
};
WITNESS(Floats<f16>);
WITNESS(Floats<bf16>);
WITNESS(Floats<f32>);
WITNESS(Floats<f64>);

/// Halves that feed float arithmetic become v_fma_mix.
struct MixedPrecision {
  static BOTH void run(Thread& t) {
    OPERANDS(f16);
    SEE(fmaf(a, b, t.get<f32>(2))), SEE(fmaf(t.get<f32>(0), -b, c));
    SAME(__builtin_elementwise_fma(a, b, c), f16(fmal(a, b, c)));
  }
};
WITNESS(MixedPrecision);

template <class T>
struct Packed {
  using Pair = Vector<T, 2>;

  static BOTH void see(Thread& t, Pair pair, const char* text) { t.put(T(pair.x), text, 0), t.put(T(pair.y), text, 0); }

  static BOTH void run(Thread& t) {
#define SEE_PAIR(...) see(t, (__VA_ARGS__), TEXT((__VA_ARGS__)))
    OPERANDS(T);
    const Pair p = {a, b}, q = {c, a}, r = {b, c};
    SEE_PAIR(p + q), SEE_PAIR(p - r.yx), SEE_PAIR(p * q.xx), SEE_PAIR(-p * r.yy), SEE_PAIR(q + Pair{3, 4}),
        SEE_PAIR(r * Pair(2));
    if constexpr (__is_floating_point(T)) {
      SEE_PAIR(__builtin_elementwise_abs(p) + q), SEE_PAIR(__builtin_elementwise_max(p, q) + Pair(0));
      SEE_PAIR(__builtin_elementwise_min(p, r) + Pair(0));
      if constexpr (sizeof(T) == 4) SEE_PAIR(__builtin_elementwise_fma(p, q.yx, -r));
      see(t, __builtin_convertvector(Vector<f32, 2>{t.get<f32>(0), t.get<f32>(1)}, Pair), TEXT(from_floats));
    } else {
      SEE_PAIR(p * q + r), SEE_PAIR(p << (q & 15)), SEE_PAIR(p >> (r & 15)), SEE_PAIR(p >> 3);
      SEE_PAIR(__builtin_elementwise_max(p, q)), SEE_PAIR(__builtin_elementwise_min(p, r));
      SEE_PAIR(__builtin_elementwise_add_sat(p, q)), SEE_PAIR(__builtin_elementwise_sub_sat(p, r));
    }
  }
};
WITNESS(Packed<f16>);
WITNESS(Packed<bf16>);
WITNESS(Packed<f32>);
WITNESS(Packed<i16>);
WITNESS(Packed<u16>);
