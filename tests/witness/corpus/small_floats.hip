// The headers' small float types: gfx950's conversions on one side, and plain software on the other.

#include <hip/hip_bfloat16.h>
#include <hip/hip_ext_ocp.h>
#include <hip/hip_fp4.h>

#include "witness.hpp"

template <class Small>
struct Fp8 {
  static BOTH void run(Thread& t) {
    // Halves reach all of the range, and hold many ties. HIP's device code does not saturate an infinity.
    const f32 x = t.get<f16>(0);
    SEE(Small(__builtin_isfinite(x) ? x : 0).__x);
    Small code;
    code.__x = t.index;
    SEE(f32(code));
  }
};
WITNESS(Fp8<__hip_fp8_e4m3>);
WITNESS(Fp8<__hip_fp8_e5m2>);

struct Fp4 {
  static BOTH void run(Thread& t) {
    const float2 pair = make_float2(t.index / 32.0f - 8, settled(t.get<f32>(0)));
    const auto codes = __hip_fp4x2_e2m1(pair);
    const int scale = t.get<i8>(0) / 2;
    SEE(plus_zero(float2(codes).x)), SEE(plus_zero(float2(codes).y));
    SAME(plus_zero(__amd_cvt_fp4x2_to_floatx2_scale(codes.__x, __AMD_OCP_E2M1, scale)[0]),
         plus_zero(ldexpf(float2(codes).x, scale)));
    [[maybe_unused]] const __amd_bf16x2_storage_t scaled = {bf16(ldexpf(pair.x, scale)), 0};
    SAME(__amd_cvt_bf16x2_to_fp4x2_scale(scaled, __AMD_OCP_E2M1, scale) & 7, codes.__x & 7);
  }
};
WITNESS(Fp4);

template <class T, class Pair, class Native>
struct Float16 {
  static BOTH void run(Thread& t) {
    const T a = t.get<Native>(0), b = t.get<Native>(1);
    const Pair product = Pair(a, b) * __lowhigh2highlow(Pair(a, a + b));
    SEE(T(t.get<f32>(0)).native()), SEE((a - b).native()), SEE((-a / b).native()), SEE(product.x.native()),
        SEE(product.y.native());
    SEE(a < b), SEE(__hgeu(a, b)), SEE(plus_zero(__hmax(__habs(a), b).native())),
        SEE(plus_zero(__hadd_sat(a, b).native()));
    SAME(__shfl_xor(a, 1).native(), t.in_lane(t.lane() ^ 1).get<Native>(0));
    SAME(count_in_pairs(t).native(), Native(t.rank() % 2 ? 128 : 64));
  }

  static __device__ T count_in_pairs(const Thread& t) {
    alignas(4) __shared__ T counts[2];
    if (t.rank() < 2) counts[t.rank()] = 0;
    __syncthreads();
    unsafeAtomicAdd(&counts[t.rank() % 2], T(t.rank() % 2 + 1));
    __syncthreads();
    return counts[t.rank() % 2];
  }
};
WITNESS(Float16<__half, __half2, f16>);
WITNESS(Float16<__hip_bfloat16, __hip_bfloat162, bf16>);

struct Roundings {
  static BOTH void run(Thread& t) {
    const f32 x = settled(t.get<f32>(0));
    const f64 wide = settled(t.get<f64>(0));
    [[maybe_unused]] const f32 nearest = wide;
    SAME(as<bf16>(hip_bfloat16(x).data), bf16(x));
    SAME(__bfloat16_as_ushort(__float2bfloat16_rz(x)), u16(as<u32>(x) >> 16));
    SAME(__double2float_rd(wide), nearest > wide ? nextafterf(nearest, -INFINITY) : nearest);
    SAME(__double2float_ru(wide), nearest < wide ? nextafterf(nearest, INFINITY) : nearest);
    SAME(__float2int_rn(t.index / 4.0f - 60), i32(lrintf(t.index / 4.0f - 60)));
    const int4 v = (make_int4(t.index, 2, 3, 4) * 3 - make_int4(1, 1, 1, 1)) << 1;
    SAME(v.x + v.w, 6 * t.index + 20);
  }
};
WITNESS(Roundings);
