// Control flow, calls, and every address space.

#include "witness.hpp"

BOTH __attribute__((noinline)) u32 greatest_divisor(u32 a, u32 b) { return b == 0 ? a : greatest_divisor(b, a % b); }
BOTH __attribute__((noinline)) u32 tree(u32 depth, u32 x) {
  return depth == 0 ? x : tree(depth - 1, x * 3) ^ tree(depth - 1, x + depth) * 5;
}

struct Large {
  u64 words[20];
};
BOTH __attribute__((noinline)) Large rotated(Large large, u32 by) {
  Large result;
  for (int i = 0; i < 20; ++i) result.words[(i + by) % 20] = large.words[i];
  return result;
}

struct Control {
  static BOTH void run(Thread& t) {
    OPERANDS(u32);
    u32 steps = 0;
    for (u32 x = a % 50 + 1; x != 1; ++steps) {
      if (steps == b % 64) break;
      x = x % 2 ? 3 * x + 1 : x / 2;
    }
    SEE(steps);
    switch (a % 7) {
      case 0:
        steps += b;
        [[fallthrough]];
      case 1:
        steps *= c;
        break;
      case 4:
        steps = b / divisor(c);
        break;
      default:
        steps = ~steps;
    }
    SEE(steps), SEE(greatest_divisor(a, b)), SEE(tree(a % 4, b));
    u32 (*volatile chosen)(u32, u32) = c & 1 ? greatest_divisor : tree;
    SEE(chosen(a % 3, b));
    Large large;
    for (int i = 0; i < 20; ++i) large.words[i] = u64(a) * i + b;
    SEE(rotated(large, c % 20).words[a % 20]);
  }
};
WITNESS(Control);
UNIFORM_WITNESS(Control);

/// An array of 16 is indexed in registers, and one of 80 lies in scratch.
template <class T, int kCount>
struct PrivateArray {
  static BOTH void run(Thread& t) {
    OPERANDS(u32);
    T array[kCount];
    for (int i = 0; i < kCount; ++i) array[i] = T(a) * i + c;
    array[b % kCount] = T(c);
    SEE(array[a % kCount]), SEE(array[c % kCount]);
  }
};
WITNESS(PrivateArray<i8, 80>);
WITNESS(PrivateArray<i16, 80>);
WITNESS(PrivateArray<u64, 80>);
WITNESS(PrivateArray<u32, 16>);
UNIFORM_WITNESS(PrivateArray<u32, 16>);

struct UniformVector {
  static BOTH void run(Thread& t) {
    OPERANDS(u32);
    Vector<u32, 32> vector;
    memcpy(&vector, t.inputs + t.index / 2, sizeof vector);
    vector[a % 32] = c;
    SEE(vector[b % 32]);
  }
};
UNIFORM_WITNESS(UniformVector);

constexpr i16 kTable[8] = {3, -1, 4, -1, 5, -9, 2, -6};
__constant__ i16 constant_table[8] = {3, -1, 4, -1, 5, -9, 2, -6};
__device__ const i16* pointer_to_table = constant_table + 1;
__device__ Vector<u32, 4> global_cells[kInputCount];

template <class T>
__device__ __attribute__((noinline)) T through_flat(T* address, T value) {
  *address = value;
  return *(volatile T*)address;
}

/// Lanes of one wave point into LDS, scratch and global memory at once.
template <class T>
__device__ T round_trip(const Thread& t, T value) {
  __shared__ T shared[kWorkgroupSize];
  T own;
  return through_flat(t.index % 3 == 0   ? &shared[t.rank()]
                      : t.index % 3 == 1 ? &own
                                         : (T*)&global_cells[t.index],
                      value);
}

template <class T>
__device__ T from_next_thread(const Thread& t, T value) {
  __shared__ T shared[kWorkgroupSize];
  shared[t.rank()] = value;
  __syncthreads();
  return shared[(t.rank() + 1) % kWorkgroupSize];
}

struct AddressSpaces {
  template <class T>
  static BOTH void see(Thread& t) {
    SAME(round_trip(t, t.get<T>(0)), t.get<T>(0));
    SAME(from_next_thread(t, t.get<T>(1)), t.of_rank((t.rank() + 1) % kWorkgroupSize).get<T>(1));
  }

  static BOTH void run(Thread& t) {
    OPERANDS(u32);
    SEE(kTable[a % 8]), SAME(constant_table[b % 8], kTable[b % 8]), SAME(pointer_to_table[c % 7], kTable[c % 7 + 1]);
    see<i8>(t), see<u8>(t), see<i16>(t), see<u16>(t), see<u32>(t), see<u64>(t);
    const Vector<u32, 4> four = {a, b, c, a + b};
    SAME(round_trip(t, four)[c % 4], four[c % 4]);
    u64 unaligned;
    memcpy(&unaligned, (const char*)(t.inputs + t.index) + a % 16, 8);
    SEE(unaligned);
  }
};
WITNESS(AddressSpaces);

/// Every thread of a workgroup updates one cell. Only operations whose order does not matter can be compared.
template <class T, bool kInLds>
struct Atomics {
  template <class Update>
  static __device__ T updated(const Thread& t, Update update) {
    __shared__ u64 shared;
    T* cell = (T*)(kInLds ? &shared : (u64*)&global_cells[blockIdx.x]);
    __syncthreads();
    if (t.rank() == 0) {
      // A narrow atomic compares the whole of its dword.
      __builtin_memset(cell, 0, sizeof shared);
      *cell = 5;
    }
    __syncthreads();
    update(cell);
    __syncthreads();
    return *(volatile T*)cell;
  }

  static BOTH T operand(const Thread& t) { return __is_floating_point(T) ? T(t.get<i8>(0)) : T(t.get<i64>(0)); }

  template <class Combine>
  static T folded(const Thread& t, Combine combine) {
    T cell = 5;
    for (int rank = 0; rank < kWorkgroupSize; ++rank) cell = combine(cell, operand(t.of_rank(rank)));
    return cell;
  }

  static __device__ void add_by_swapping(T* cell, T x) {
    for (T seen = 0, before; (before = atomicCAS(cell, seen, seen + x)) != seen;) seen = before;
  }

  static BOTH void run(Thread& t) {
#define ATOMIC(statement, expression) \
  SAME(updated(t, [x = operand(t)](T* cell) { statement; }), folded(t, [](T cell, T x) { return T(expression); }))
    ATOMIC(atomicAdd(cell, x), cell + x), ATOMIC(atomicSub(cell, x), cell - x),
        ATOMIC(add_by_swapping(cell, x), cell + x);
    ATOMIC(atomicMin(cell, x), std::min(cell, x)), ATOMIC(atomicMax(cell, x), std::max(cell, x));
    ATOMIC(atomicExch(cell, T(9)), 9);
    if constexpr (!__is_floating_point(T)) {
      ATOMIC(atomicAnd(cell, x | 4), cell & (x | 4)), ATOMIC(atomicOr(cell, x & 0x770), cell | (x & 0x770));
      ATOMIC(atomicXor(cell, x), cell ^ x);
    }
    if constexpr (__is_same(T, u32)) {
      ATOMIC(atomicInc(cell, 50), cell >= 50 ? 0 : cell + 1), ATOMIC(atomicDec(cell, 50), cell == 0 ? 50 : cell - 1);
    }
  }
};
WITNESS(Atomics<i32, true>);
WITNESS(Atomics<u32, true>);
WITNESS(Atomics<u32, false>);
WITNESS(Atomics<u64, true>);
WITNESS(Atomics<u64, false>);
WITNESS(Atomics<f32, true>);
WITNESS(Atomics<f32, false>);
WITNESS(Atomics<f64, true>);
WITNESS(Atomics<f64, false>);

/// The hardware has no atomics this narrow, so they become loops.
template <bool kInLds>
struct NarrowAtomics {
  static BOTH void run(Thread& t) {
    using Base = Atomics<u16, kInLds>;
    SAME(Base::updated(t, [x = Base::operand(t)](u16* cell) { __atomic_fetch_add(cell, x, __ATOMIC_RELAXED); }),
         Base::folded(t, [](u16 cell, u16 x) { return u16(cell + x); }));
  }
};
WITNESS(NarrowAtomics<true>);
WITNESS(NarrowAtomics<false>);
