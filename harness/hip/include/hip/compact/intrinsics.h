// Integer intrinsics, clocks, and the memory functions of device code.
#pragma once

#include <hip/hip_vector_types.h>
#include <stddef.h>

__MXV_DEVICE unsigned __popc(unsigned x) { return __builtin_popcount(x); }
__MXV_DEVICE unsigned __popcll(unsigned long long x) { return __builtin_popcountll(x); }
__MXV_DEVICE int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
__MXV_DEVICE int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
__MXV_DEVICE int __ffs(unsigned x) { return __builtin_ffs(x); }
__MXV_DEVICE int __ffsll(unsigned long long x) { return __builtin_ffsll(x); }
__MXV_DEVICE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
__MXV_DEVICE unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }
__MXV_DEVICE unsigned __mbcnt_lo(unsigned mask, unsigned base) { return __builtin_amdgcn_mbcnt_lo(mask, base); }
__MXV_DEVICE unsigned __mbcnt_hi(unsigned mask, unsigned base) { return __builtin_amdgcn_mbcnt_hi(mask, base); }

__MXV_DEVICE unsigned __bitextract_u32(unsigned x, unsigned offset, unsigned width) {
  return __builtin_amdgcn_ubfe(x, offset, width);
}
__MXV_DEVICE unsigned __bitinsert_u32(unsigned x, unsigned field, unsigned offset, unsigned width) {
  const unsigned mask = ((1u << (width & 31)) - 1) << (offset & 31);
  return (x & ~mask) | (field << (offset & 31) & mask);
}

__MXV_DEVICE unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __builtin_amdgcn_alignbit(high, low, shift);
}
__MXV_DEVICE unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return shift >= 32 ? high : __funnelshift_r(low, high, shift);
}
__MXV_DEVICE unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return shift >= 32 ? low : __funnelshift_rc(low, high, 32 - shift);
}
__MXV_DEVICE unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift & 31);
}

/// Each nibble of `selector` picks one of the eight bytes.
__MXV_DEVICE unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const unsigned spread = (selector & 7) | (selector & 0x70) << 4 | (selector & 0x700) << 8 | (selector & 0x7000) << 12;
  return __builtin_amdgcn_perm(high, low, spread);
}

__MXV_DEVICE int __mul24(int a, int b) { return unsigned(int(unsigned(a) << 8) >> 8) * (int(unsigned(b) << 8) >> 8); }
__MXV_DEVICE int __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
__MXV_DEVICE int __mulhi(int a, int b) { return (long long)a * b >> 32; }
__MXV_DEVICE unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
__MXV_DEVICE long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
__MXV_DEVICE unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}
__MXV_DEVICE int __hadd(int a, int b) { return ((long long)a + b) >> 1; }
__MXV_DEVICE int __rhadd(int a, int b) { return ((long long)a + b + 1) >> 1; }
__MXV_DEVICE unsigned __uhadd(unsigned a, unsigned b) { return ((unsigned long long)a + b) >> 1; }
__MXV_DEVICE unsigned __urhadd(unsigned a, unsigned b) { return ((unsigned long long)a + b + 1) >> 1; }
__MXV_DEVICE unsigned __usad(unsigned a, unsigned b, unsigned sum) { return (a > b ? a - b : b - a) + sum; }
__MXV_DEVICE unsigned __sad(int a, int b, unsigned sum) { return (a > b ? unsigned(a) - b : unsigned(b) - a) + sum; }

__MXV_DEVICE int amd_mixed_dot(char4 a, char4 b, int sum, bool saturate) {
  const int x = __builtin_bit_cast(int, a), y = __builtin_bit_cast(int, b);
  return saturate ? __builtin_amdgcn_sdot4(x, y, sum, true) : __builtin_amdgcn_sdot4(x, y, sum, false);
}
__MXV_DEVICE unsigned amd_mixed_dot(uchar4 a, uchar4 b, unsigned sum, bool saturate) {
  const unsigned x = __builtin_bit_cast(unsigned, a), y = __builtin_bit_cast(unsigned, b);
  return saturate ? __builtin_amdgcn_udot4(x, y, sum, true) : __builtin_amdgcn_udot4(x, y, sum, false);
}

__MXV_DEVICE long long clock64() { return __builtin_amdgcn_s_memtime(); }
__MXV_DEVICE long long clock() { return clock64(); }
__MXV_DEVICE long long __clock64() { return clock64(); }
__MXV_DEVICE long long wall_clock64() { return __builtin_amdgcn_s_memrealtime(); }

template <class T>
__MXV_DEVICE T __ldg(const T* address) {
  return *address;
}

static __MXV_DEVICE void* memcpy(void* to, const void* from, size_t size) { return __builtin_memcpy(to, from, size); }
static __MXV_DEVICE void* memset(void* to, int value, size_t size) { return __builtin_memset(to, value, size); }
