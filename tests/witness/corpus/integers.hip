#include "witness.hpp"

template <class T>
struct Integers {
  static BOTH void run(Thread& t) {
    using U = std::make_unsigned_t<T>;
    using Twice =
        std::conditional_t<sizeof(T) == 8, std::conditional_t<std::is_signed_v<T>, __int128, unsigned __int128>,
                           std::conditional_t<std::is_signed_v<T>, i64, u64>>;
    OPERANDS(T);
    const int n = b & (kWidth<T> - 1);
    SEE(T(a + b + c)), SEE(T(a - b)), SEE(T(7 - a)), SEE(T(a * b)), SEE(T(a * c + b)), SEE(T(a * 12345));
    SEE(T(Twice(a) * b >> kWidth<T>));
    SEE(T(a / divisor(b))), SEE(T(a % divisor(b))), SEE(T(a / 7)), SEE(T(a % 32));
    SEE(T(a & b)), SEE(T(a | ~c)), SEE(T(~(a ^ b))), SEE(T(~(b & c))), SEE(T((a & b) | (~a & c))), SEE(T((a ^ c) + b));
    SEE(T(U(a) << n)), SEE(T(a >> n)), SEE(T((U(a) << 3) + b)), SEE(T(U(a + b) << 2)), SEE(T(U(c) << 4 | a));
    SEE(T(U(a) << n | U(a) >> (-n & (kWidth<T> - 1)))), SEE(T(a >> 3 & 15)), SEE(T(T(U(a) << 2) >> 5));
    SEE(T(U(a) >> n & ((U(1) << (c & 7)) - 1))), SEE(T(a | U(1) << n)), SEE(bool(U(a) >> n & 1));
    SEE(a < b), SEE(a <= c), SEE(a == b), SEE(b != c), SEE(a > 100), SEE(a >= b && b > c), SEE(a < b ? c : T(5));
    SEE(std::min(a, b)), SEE(std::max(a, std::max(b, c))), SEE(std::min(std::max(a, T(3)), T(99)));
    SEE(T(a < 0 ? -a : a)), SEE(T(a > b ? a - b : b - a));
    SEE(__builtin_elementwise_add_sat(Vector<T, 1>(a), Vector<T, 1>(b))[0]);
    SEE(__builtin_elementwise_sub_sat(Vector<T, 1>(a), Vector<T, 1>(b))[0]);
    SEE(__builtin_popcountg(U(a))), SEE(__builtin_clzg(U(a), 99)), SEE(__builtin_ctzg(U(a), 99));
    SEE(__builtin_elementwise_bitreverse(Vector<U, 1>(a))[0]);
    T wrapped;
    SEE(__builtin_add_overflow(a, b, &wrapped)), SEE(__builtin_sub_overflow(a, c, &wrapped));
    SEE(f32(a)), SEE(f64(a)), SEE(i8(a >> 4)), SEE(i16(a));
  }
};
WITNESS(Integers<i8>);
WITNESS(Integers<u8>);
WITNESS(Integers<i16>);
WITNESS(Integers<u16>);
WITNESS(Integers<i32>);
WITNESS(Integers<u32>);
WITNESS(Integers<i64>);
WITNESS(Integers<u64>);
UNIFORM_WITNESS(Integers<i32>);
UNIFORM_WITNESS(Integers<u32>);
UNIFORM_WITNESS(Integers<i64>);

struct Intrinsics {
  static BOTH void run(Thread& t) {
    OPERANDS(u32);
    const u64 both = u64(b) << 32 | a;
    const auto byte = [&](u32 index) { return u32(both >> 8 * (index & 7)) & 0xff; };
    const auto low24 = [](u32 x) { return i64(i32(x << 8) >> 8); };
    const auto dot = [&](auto element) {
      u32 sum = c;
      for (int i = 0; i < 32; i += 8) sum += decltype(element)(a >> i) * decltype(element)(b >> i);
      return sum;
    };
    SEE(__builtin_bswap32(a)), SEE(__builtin_bswap64(both)), SEE(low24(a) * low24(b)), SEE(u64(a) * b + both);
    SEE(u64(a & 0xffffff) * (b & 0xffffff)), SEE((a >> 8 & 0xff) + (b >> 16)), SEE((a & 0xffff) | b << 16);
    SAME(__byte_perm(a, b, c), byte(c) | byte(c >> 4) << 8 | byte(c >> 8) << 16 | byte(c >> 12) << 24);
    SAME(__funnelshift_l(a, b, c), u32(both << (c & 31) >> 32));
    SAME(__funnelshift_r(a, b, c), u32(both >> (c & 31)));
    SAME(__funnelshift_rc(a, b, c & 63), u32(both >> std::min(c & 63, 32u)));
    SAME(__builtin_amdgcn_alignbyte(b, a, c & 3), u32(both >> 8 * (c & 3)));
    SAME(__mul24(a, b), i32(low24(a) * low24(b)));
    SAME(__clz(a), __builtin_clzg(a, 32));
    SAME(__ffsll(both), __builtin_ffsll(both));
    SAME(__usad(a, b, c), std::max(a, b) - std::min(a, b) + c);
    SAME(__bitextract_u32(a, b & 15, c & 15), a >> (b & 15) & ((1u << (c & 15)) - 1));
    SAME(__builtin_amdgcn_udot4(a, b, c, false), dot(u8()));
    SAME(u32(__builtin_amdgcn_sdot4(a, b, c, false)), dot(i8()));
  }
};
WITNESS(Intrinsics);
UNIFORM_WITNESS(Intrinsics);

/// Instructions that only a builtin or assembly reaches.
struct RareInstructions {
  static __device__ u64 scalar_masks(u32 a) {
    u64 doubled;
    u32 whole_quads, quads;
    asm("s_bitreplicate_b64_b32 %0, %3\n s_wqm_b32 %1, %3\n s_quadmask_b32 %2, %3"
        : "=&s"(doubled), "=&s"(whole_quads), "=&s"(quads)
        : "s"(__builtin_amdgcn_readfirstlane(a))
        : "scc");
    return doubled ^ (u64(quads) << 32 | whole_quads);
  }

  static u64 expected_masks(u32 a) {
    u64 result = 0;
    for (int bit = 0; bit < 32; ++bit) {
      const u64 in_quad = (a >> bit / 4 * 4 & 15) != 0;
      result ^= u64(a >> bit & 1) * 3 << 2 * bit ^ in_quad << bit ^ (bit % 4 == 0 ? in_quad << (32 + bit / 4) : 0);
    }
    return result;
  }

  static BOTH void run(Thread& t) {
    OPERANDS(u32);
    u32 averages = 0, all = 0, masked = 0;
    for (int at = 0; at < 32; at += 8) {
      const int x = u8(a >> at), y = u8(b >> at);
      averages |= (x + y + (c >> at & 1)) / 2 << at;
      all += abs(x - y);
      masked += y != 0 ? abs(x - y) : 0;
    }
    SAME(__builtin_amdgcn_lerp(a, b, c), averages);
    SAME(__builtin_amdgcn_sad_hi_u8(a, b, c), (all << 16) + c), SAME(__builtin_amdgcn_msad_u8(a, b, c), masked + c);
    SAME(scalar_masks(a), expected_masks(a));
    constexpr int kXccId = 20 | 3 << 11;
    SAME(__builtin_amdgcn_s_getreg(kXccId), u32(t.index % 8));
    SAME(__builtin_amdgcn_trig_preop(1.0, a & 1), a & 1 ? 0x1.4a7f09d5f47d4p-54 : 0x1.45f306dc9c882p-1);
    const Vector<bf16, 2> ones = 1;
    SAME(as<u32>(__builtin_amdgcn_cvt_sr_bf16_f32(ones, f32(i8(a)), b, true)),
         (as<u32>(f32(i8(a))) | as<u16>(bf16(ones.x))));
  }
};
UNIFORM_WITNESS(RareInstructions);
