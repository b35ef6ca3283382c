// Loads straight into LDS, and the waits that the compiler cannot be trusted to add for them.
#pragma once

#include "kernels/gfx950/tile/fragment.hpp"

namespace mxv::gfx950 {

using LdsPointer = __attribute__((address_space(3))) void*;

/// A load into LDS fills at least a dword.
struct WidenedScales {
  ScalePair scales;
  ScalePair zero;
};

/// Each lane's `source` arrives in `slots[lane]`, some time before a `wait_for_loads` that covers it returns.
MXV_INLINE void load_to_lds(const Chunk* source, Chunk (&slots)[kWaveSize]) {
  __builtin_amdgcn_global_load_lds(const_cast<Chunk*>(source), (LdsPointer)slots, 16, 0, 0);
}

MXV_INLINE void load_to_lds(const ScalePair* source, WidenedScales (&slots)[kWaveSize]) {
  __builtin_amdgcn_global_load_lds(const_cast<ScalePair*>(source), (LdsPointer)slots, 2, 0, 0);
}

/// Keeps the compiler from moving memory accesses across this point. It emits nothing.
MXV_INLINE void compiler_fence() { asm volatile("" ::: "memory"); }

/// Waits until no more than so many global and LDS operations of this wave are in flight. The maxima wait for nothing.
template <int Global, int Lds>
MXV_INLINE void wait_until_in_flight() {
  compiler_fence();
  __builtin_amdgcn_s_waitcnt((Global & 15) | (Global >> 4) << 14 | 7 << 4 | Lds << 8);
  compiler_fence();
}

/// Waits for all of this wave's global loads but the `Newest`.
template <int Newest>
MXV_INLINE void wait_for_loads() {
  wait_until_in_flight<Newest, 15>();
}

/// Completes every wave's LDS reads and writes. Unlike __syncthreads, it leaves global loads in flight.
MXV_INLINE void lds_barrier() {
  wait_until_in_flight<63, 0>();
  __builtin_amdgcn_s_barrier();
  compiler_fence();
}

}  // namespace mxv::gfx950
