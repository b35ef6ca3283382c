// What crosses lanes. The host looks the other lane's input up.

#include <hip/hip_cooperative_groups.h>

#include "witness.hpp"

template <class Test>
u64 lanes_where(const Thread& t, Test test) {
  u64 mask = 0;
  for (int lane = 0; lane < 64; ++lane) mask |= u64(bool(test(t.in_lane(lane).get<u32>(0)))) << lane;
  return mask;
}

inline u32 wave_sum(const Thread& t) {
  u32 sum = 0;
  for (int lane = 0; lane < 64; ++lane) sum += t.in_lane(lane).get<u32>(0);
  return sum;
}

struct Shuffles {
  static BOTH void run(Thread& t) {
    namespace cg = cooperative_groups;
    OPERANDS(u32);
    const int l = t.lane();
    const auto of = [&](int lane) { return t.in_lane(lane).get<u32>(0); };
    SAME(__shfl(a, b), of(b % 64)), SAME(__shfl(a, 21, 16), of(l / 16 * 16 + 5));
    SAME(__shfl_up(a, 3, 8), of(l % 8 < 3 ? l : l - 3)), SAME(__shfl_down(a, 5), of(l > 58 ? l : l + 5));
    SAME(__shfl_xor(a, 32), of(l ^ 32)), SAME(__shfl_xor(a, 16, 16), of(l & 16 ? l ^ 16 : l));
    SAME(__shfl_xor_sync(~0ull, t.get<f64>(0), 1), t.in_lane(l ^ 1).get<f64>(0));
    SAME(__shfl(t.get<i8>(0), 7), i8(of(7)));
    SAME(cg::tiled_partition<32>(cg::this_thread_block()).shfl(a, 2), of(l / 32 * 32 + 2));
    SAME(u32(__builtin_amdgcn_readlane(a, 37)), of(37)), SAME(u32(__builtin_amdgcn_readfirstlane(a)), of(0));
    SAME(u32(__builtin_amdgcn_ds_permute((l + 9) * 4, a)), of((l + 55) % 64));
    SAME(u32(__builtin_amdgcn_ds_swizzle(a, 0x101f)), of(l ^ 4));
    SAME(u32(__builtin_amdgcn_ds_swizzle(a, 0x801b)), of(l ^ 3));
    SAME(__builtin_amdgcn_permlane32_swap(a, b, false, false)[0], l < 32 ? a : t.in_lane(l - 32).get<u32>(1));
    SAME(__builtin_amdgcn_permlane16_swap(a, b, false, false)[1], l & 16 ? b : of(l + 16));
  }
};
WITNESS(Shuffles);

struct Votes {
  static BOTH void run(Thread& t) {
    OPERANDS(u32);
    [[maybe_unused]] const auto odd = [](u32 x) { return x & 1; };
    SAME(__ballot(a & 1), lanes_where(t, odd));
    SAME(a & 1 ? __activemask() : 0, a & 1 ? lanes_where(t, odd) : 0);
    SAME(bool(__any(a == 1)), lanes_where(t, [](u32 x) { return x == 1; }) != 0);
    SAME(bool(__all(a != 1)), lanes_where(t, [](u32 x) { return x == 1; }) == 0);
    SAME(__match_any(a & 3), lanes_where(t, [&](u32 x) { return (x & 3) == (a & 3); }));
    SAME(u64(__lanemask_lt()), (1ull << t.lane()) - 1);
    SAME(__ockl_wfred_add_u32(a), wave_sum(t));
    SAME(__reduce_add_sync(~0ull, a), wave_sum(t));
    SAME(__syncthreads_count(a & 1),
         __builtin_popcountll(lanes_where(t.of_rank(0), odd)) + __builtin_popcountll(lanes_where(t.of_rank(64), odd)));
  }
};
WITNESS(Votes);

/// Each move is also added to something, which the compiler folds into one instruction when it optimises.
struct Dpp {
  static BOTH void run(Thread& t) {
#define MOVE(control, rows, banks, zero_fill, source)                               \
  SAME(u32(__builtin_amdgcn_update_dpp(b, a, control, rows, banks, zero_fill)),     \
       moved(source, rows, banks, zero_fill, b)),                                   \
      SAME(c + __builtin_amdgcn_update_dpp(0u, a, control, rows, banks, zero_fill), \
           c + moved(source, rows, banks, zero_fill, 0))
    OPERANDS(u32);
    const int l = t.lane(), row = l / 16 * 16, column = l % 16, none = -1;
    const auto moved = [&](int source, int rows, int banks, bool zero_fill, u32 old) {
      if (!(rows >> l / 16 & 1) || !(banks >> column / 4 & 1)) return old;
      return source != none ? t.in_lane(source).get<u32>(0) : zero_fill ? 0 : old;
    };
    MOVE(0x4e, 15, 15, false, l ^ 2), MOVE(0xb1, 5, 3, true, l ^ 1);
    MOVE(0x103, 15, 15, false, column < 13 ? l + 3 : none), MOVE(0x112, 15, 15, true, column > 1 ? l - 2 : none);
    MOVE(0x125, 15, 14, false, row + (column + 11) % 16);
    MOVE(0x130, 15, 15, false, l < 63 ? l + 1 : none), MOVE(0x134, 15, 15, false, (l + 1) % 64);
    MOVE(0x138, 15, 15, true, l - 1), MOVE(0x13c, 15, 15, false, (l + 63) % 64);
    MOVE(0x140, 15, 15, false, l ^ 15), MOVE(0x141, 15, 15, false, l ^ 7);
    MOVE(0x142, 10, 15, false, row - 1), MOVE(0x143, 12, 15, false, 31), MOVE(0x156, 15, 15, false, row + 6);
  }
};
WITNESS(Dpp);
