// Votes, shuffles and reductions across the 64 lanes of a wave.
#pragma once

#include <hip/hip_common.h>

#include <type_traits>

inline constexpr int warpSize = 64;

__MXV_DEVICE unsigned __lane_id() { return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)); }
__MXV_DEVICE unsigned long long __lanemask_eq() { return 1ull << __lane_id(); }

__MXV_DEVICE unsigned long long __ballot(int predicate) { return __builtin_amdgcn_ballot_w64(predicate != 0); }
__MXV_DEVICE unsigned long long __ballot64(int predicate) { return __ballot(predicate); }
__MXV_DEVICE unsigned long long __activemask() { return __ballot(1); }
__MXV_DEVICE unsigned long long __lanemask_lt() { return (__lanemask_eq() - 1) & __activemask(); }
__MXV_DEVICE unsigned long long __lanemask_gt() { return ~1ull << __lane_id() & __activemask(); }
__MXV_DEVICE int __any(int predicate) { return __ballot(predicate) != 0; }
__MXV_DEVICE int __all(int predicate) { return __ballot(!predicate) == 0; }

__MXV_DEVICE void __syncwarp(unsigned long long = ~0ull) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

namespace __mxv {

/// Applies `move`, which carries one int between lanes, to each word of `value`.
template <class T, class Move>
__MXV_DEVICE T move_words(T value, Move move) {
  int words[(sizeof(T) + 3) / 4] = {};
  __builtin_memcpy(words, &value, sizeof(T));
#pragma unroll
  for (int& word : words) word = move(word);
  __builtin_memcpy(&value, words, sizeof(T));
  return value;
}

template <class T>
__MXV_DEVICE T read_lane(T value, int lane) {
  return move_words(value, [lane](int word) { return __builtin_amdgcn_ds_bpermute(lane << 2, word); });
}

/// Real HIP overloads the shuffles for int and wider, so a narrower integer comes back as an int.
template <class T>
using Shuffled = std::conditional_t<std::is_integral<T>::value && sizeof(T) < sizeof(int), int, T>;

template <class Mask>
__MXV_DEVICE unsigned long long wave_mask(Mask mask) {
  static_assert(std::is_integral<Mask>::value && sizeof(Mask) == 8, "a wave has 64 lanes: pass a 64-bit mask");
  return mask;
}

template <class T, class Combine>
__MXV_DEVICE T reduce(unsigned long long mask, T value, Combine combine) {
  T result = read_lane(value, __builtin_ctzll(mask));
  for (mask &= mask - 1; mask != 0; mask &= mask - 1) result = combine(result, read_lane(value, __builtin_ctzll(mask)));
  return result;
}

}  // namespace __mxv

template <class T>
__MXV_DEVICE __mxv::Shuffled<T> __shfl(T value, int lane, int width = warpSize) {
  return __mxv::read_lane<__mxv::Shuffled<T>>(value, (__lane_id() & -width) + (lane & (width - 1)));
}

template <class T>
__MXV_DEVICE __mxv::Shuffled<T> __shfl_up(T value, unsigned distance, int width = warpSize) {
  const int self = __lane_id();
  const int source = self - distance;
  return __mxv::read_lane<__mxv::Shuffled<T>>(value, source < (self & -width) ? self : source);
}

template <class T>
__MXV_DEVICE __mxv::Shuffled<T> __shfl_down(T value, unsigned distance, int width = warpSize) {
  const int self = __lane_id();
  const bool outside = int((self & (width - 1)) + distance) >= width;
  return __mxv::read_lane<__mxv::Shuffled<T>>(value, outside ? self : self + distance);
}

template <class T>
__MXV_DEVICE __mxv::Shuffled<T> __shfl_xor(T value, int lane_bits, int width = warpSize) {
  const int self = __lane_id();
  const int source = self ^ lane_bits;
  return __mxv::read_lane<__mxv::Shuffled<T>>(value, source >= ((self + width) & -width) ? self : source);
}

template <class T>
__MXV_DEVICE unsigned long long __match_any(T value) {
  unsigned long long matches = 0;
  for (unsigned long long rest = __activemask(); rest != 0; rest &= rest - 1) {
    const T other = __mxv::read_lane(value, __builtin_ctzll(rest));
    if (other == value) matches |= rest & -rest;
  }
  return matches;
}

template <class T>
__MXV_DEVICE unsigned long long __match_all(T value, int* all_equal) {
  const unsigned long long active = __activemask();
  *all_equal = __all(__mxv::read_lane(value, __builtin_ctzll(active)) == value);
  return *all_equal ? active : 0;
}

template <class Mask>
__MXV_DEVICE unsigned long long __ballot_sync(Mask mask, int predicate) {
  return __ballot(predicate) & __mxv::wave_mask(mask);
}
template <class Mask>
__MXV_DEVICE int __any_sync(Mask mask, int predicate) {
  return __ballot_sync(mask, predicate) != 0;
}
template <class Mask>
__MXV_DEVICE int __all_sync(Mask mask, int predicate) {
  return __ballot_sync(mask, !predicate) == 0;
}
template <class Mask, class T>
__MXV_DEVICE unsigned long long __match_any_sync(Mask mask, T value) {
  return __match_any(value) & __mxv::wave_mask(mask);
}
template <class Mask, class T>
__MXV_DEVICE unsigned long long __match_all_sync(Mask mask, T value, int* all_equal) {
  *all_equal = __match_any_sync(mask, value) == __ballot_sync(mask, 1);
  return *all_equal ? mask : 0;
}

#define __MXV_SYNC_SHUFFLE(name)                                                   \
  template <class Mask, class T>                                                   \
  __MXV_DEVICE T name##_sync(Mask mask, T value, int lane, int width = warpSize) { \
    __mxv::wave_mask(mask);                                                        \
    return name(value, lane, width);                                               \
  }
__MXV_SYNC_SHUFFLE(__shfl)
__MXV_SYNC_SHUFFLE(__shfl_up)
__MXV_SYNC_SHUFFLE(__shfl_down)
__MXV_SYNC_SHUFFLE(__shfl_xor)

#define __MXV_REDUCTION(name, expression)                                                        \
  template <class Mask, class T>                                                                 \
  __MXV_DEVICE T __reduce_##name##_sync(Mask mask, T value) {                                    \
    static_assert(std::is_integral<T>::value, "the order of a float reduction is not modelled"); \
    return __mxv::reduce(__ballot_sync(mask, 1), value, [](T a, T b) { return T(expression); }); \
  }
__MXV_REDUCTION(add, a + b)
__MXV_REDUCTION(min, b < a ? b : a)
__MXV_REDUCTION(max, a < b ? b : a)
__MXV_REDUCTION(and, (a & b))
__MXV_REDUCTION(or, a | b)
__MXV_REDUCTION(xor, a ^ b)

__MXV_DEVICE int __hip_ds_bpermute(int address, int value) { return __builtin_amdgcn_ds_bpermute(address, value); }
__MXV_DEVICE int __hip_ds_permute(int address, int value) { return __builtin_amdgcn_ds_permute(address, value); }
__MXV_DEVICE float __hip_ds_bpermutef(int address, float value) {
  return __builtin_bit_cast(float, __hip_ds_bpermute(address, __builtin_bit_cast(int, value)));
}
__MXV_DEVICE float __hip_ds_permutef(int address, float value) {
  return __builtin_bit_cast(float, __hip_ds_permute(address, __builtin_bit_cast(int, value)));
}
#define __hip_ds_swizzle(value, pattern) __builtin_amdgcn_ds_swizzle((value), (pattern))
#define __hip_ds_swizzlef(value, pattern) \
  __builtin_bit_cast(float, __builtin_amdgcn_ds_swizzle(__builtin_bit_cast(int, float(value)), (pattern)))
#define __hip_move_dpp __builtin_amdgcn_mov_dpp
