// The Hopper instructions that the kernels use, one function each.
#pragma once

#include <cstdint>

namespace mxv::cuda {

constexpr int kLanes = 32;
constexpr unsigned kAllLanes = 0xFFFFFFFF;

__device__ inline unsigned lane_id() { return threadIdx.x % kLanes; }

/// The reduction tells the compiler that the value is the same across the warp.
__device__ inline unsigned warp_id() { return __reduce_max_sync(kAllLanes, threadIdx.x / kLanes); }

/// True in one lane. Unlike a test of the lane's number, this lets the compiler keep to uniform registers.
__device__ inline bool is_elected() {
  uint32_t elected;
  asm volatile("{ .reg .pred one; elect.sync _|one, 0xFFFFFFFF; selp.u32 %0, 1, 0, one; }" : "=r"(elected));
  return elected;
}

/// The next kernel in the stream may start once every block has called this or ended.
__device__ inline void let_next_kernel_start() { asm volatile("griddepcontrol.launch_dependents;" ::: "memory"); }

/// Kernels are launched while their predecessor in the stream still runs, and neither read nor write global memory
/// before this. It waits for that one to finish, and lets the next one start.
__device__ inline void follow_previous_kernel() {
  asm volatile("griddepcontrol.wait;" ::: "memory");
  let_next_kernel_start();
}

/// Brings memory into the L2 cache. All writes pass through that, so this may come before `follow_previous_kernel`. The
/// address and the size are multiples of 16.
__device__ inline void prefetch_in_bulk(const void* address, unsigned bytes) {
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(__cvta_generic_to_global(address)), "r"(bytes));
}

/// Has the values that went into `digest` computed by now. The compiler otherwise puts arithmetic off until its result
/// is needed, which moves it from a time of waiting to the critical path. Only a profiler can see the event.
__device__ inline void settle(uint32_t digest) {
  asm volatile("{ .reg .pred rare; setp.eq.u32 rare, %0, 0x9E3779B9; @rare pmevent 0; }" ::"r"(digest) : "memory");
}

__device__ inline uint32_t digest_of(const void* global) {
  const uint64_t address = __cvta_generic_to_global(global);
  return address ^ address >> 32;
}

__device__ inline uint32_t digest_of(float4 sums) {
  return __float_as_uint(sums.x) ^ __float_as_uint(sums.y) ^ __float_as_uint(sums.z) ^ __float_as_uint(sums.w);
}

/// The bits of `ones` where `mask` has a one, and of `zeros` elsewhere.
__device__ inline uint32_t merge_bits(uint32_t mask, uint32_t ones, uint32_t zeros) {
  asm("lop3.b32 %0, %0, %1, %2, 0xE2;" : "+r"(ones) : "r"(mask), "r"(zeros));
  return ones;
}

/// Two bf16 values, the first in the low half.
using Pair = uint32_t;

__device__ constexpr Pair both(uint32_t bits) { return bits * 0x00010001; }

/// The first value in both halves. As an operand of the arithmetic below, this costs nothing.
__device__ inline Pair repeat_first(Pair pair) {
  asm("{ .reg .b16 first, second; mov.b32 {first, second}, %0; mov.b32 %0, {first, first}; }" : "+r"(pair));
  return pair;
}

__device__ inline Pair multiply(Pair a, Pair b) {
  asm("mul.rn.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}

__device__ inline Pair multiply_add(Pair a, Pair b, Pair c) {
  asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
  return a;
}

/// The sign of the result means nothing.
__device__ inline Pair larger_magnitude(Pair a, Pair b) {
  asm("max.xorsign.abs.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}

__device__ inline Pair round_to_pair(float first, float second) {
  Pair pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
}

__device__ inline uint32_t shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

/// A barrier in shared memory. A phase ends when all its arrivals, and all the bytes expected, have come.
struct Barrier {
  uint64_t state;

  __device__ void init(unsigned arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals) : "memory");
  }

  /// racecheck takes an arrival to release only the stores of its own lane.
  __device__ void arrive_from_each_lane() {
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }

  /// One arrival for the whole warp.
  __device__ void arrive() {
    __syncwarp();
    if (lane_id() == 0) arrive_from_each_lane();
  }

  __device__ void arrive_expecting(unsigned bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes)
                 : "memory");
  }

  __device__ void wait(unsigned phase) {
    asm volatile(
        "{ .reg .pred over;\n"
        "again: mbarrier.try_wait.parity.shared.b64 over, [%0], %1;\n"
        "@!over bra.uni again; }" ::"r"(shared_address(this)),
        "r"(phase % 2)
        : "memory");
  }
};

/// As __syncthreads, for kThreads threads that name the same `barrier`, from 1 to 15.
template <int kThreads>
__device__ void wait_for_threads(unsigned barrier) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "n"(kThreads) : "memory");
}

/// As `wait_for_threads`, and tells whether any of them had a true `value`. The last vote tells the compiler that the
/// answer is the same across the warp.
template <int kThreads>
__device__ bool any_of_threads(unsigned barrier, bool value) {
  uint32_t any;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %3, 0; bar.red.or.pred p, %1, %2, p; selp.u32 %0, 1, 0, p; }"
               : "=r"(any)
               : "r"(barrier), "n"(kThreads), "r"(uint32_t{value})
               : "memory");
  return __any_sync(kAllLanes, any);
}

/// Counts among those threads, and does not wait.
template <int kThreads>
__device__ void signal_to_threads(unsigned barrier) {
  asm volatile("bar.arrive %0, %1;" ::"r"(barrier), "n"(kThreads) : "memory");
}

/// Makes the new barriers that this thread can see visible to the copy engine.
__device__ inline void publish_barriers() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

/// Starts a copy from global to shared memory, whose bytes `barrier` must expect.
template <class T>
__device__ void copy_in_bulk(T& to, const T& from, Barrier& barrier) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                   shared_address(&to)),
               "l"(__cvta_generic_to_global(&from)), "n"(sizeof(T)), "r"(shared_address(&barrier))
               : "memory");
}

/// Tells the cluster that this block runs and that its barriers are initialised.
__device__ inline void announce_to_cluster() {
  asm volatile("fence.mbarrier_init.release.cluster; barrier.cluster.arrive.relaxed;" ::: "memory");
}

__device__ inline void wait_for_cluster() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

/// Stores into block `rank`'s copy of `slot`, and counts the bytes at its copy of `barrier`.
__device__ inline void send(unsigned rank, float4& slot, Barrier& barrier, float4 value) {
  asm volatile(
      "{ .reg .b32 slot, barrier;\n"
      "mapa.shared::cluster.u32 slot, %1, %0;\n"
      "mapa.shared::cluster.u32 barrier, %2, %0;\n"
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [slot], {%3, %4, %5, %6}, [barrier]; }" ::"r"(
          rank),
      "r"(shared_address(&slot)), "r"(shared_address(&barrier)), "f"(value.x), "f"(value.y), "f"(value.z), "f"(value.w)
      : "memory");
}

#define MXV_SUMS(s) "+f"((s).x), "+f"((s).y), "+f"((s).z), "+f"((s).w)

/// sums[16x8] += {upper; lower}[16x16] * columns[16x8], in one warp. Each operand is two pairs.
__device__ inline void warp_mma(float4& sums, const Pair* upper, const Pair* lower, const Pair* columns) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : MXV_SUMS(sums)
      : "r"(upper[0]), "r"(lower[0]), "r"(upper[1]), "r"(lower[1]), "r"(columns[0]), "r"(columns[1]));
}

/// Names 8x8 matrices in shared memory, whose neighbours along K are adjacent and whose neighbours along N lie `stride`
/// matrices apart. Adding to it moves it by 16 bytes.
constexpr uint32_t kMatrixUnits = kLanes * sizeof(Pair) / 16;
__device__ inline uint64_t describe_matrices(const void* first, uint64_t stride) {
  return shared_address(first) % (1 << 18) / 16 | kMatrixUnits << 16 | stride * kMatrixUnits << 32;
}

/// Starts sums[64x64] += rows[64x16] * columns[16x64] in four warps, which hold 16 rows each as for `warp_mma`.
/// `columns` comes from `describe_matrices`.
__device__ inline void warpgroup_mma(float4 (&sums)[8], const Pair* upper, const Pair* lower, uint64_t columns) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, "
      "{%32, %33, %34, %35}, %36, 1, 1, 1, 0;"
      : MXV_SUMS(sums[0]), MXV_SUMS(sums[1]), MXV_SUMS(sums[2]), MXV_SUMS(sums[3]), MXV_SUMS(sums[4]),
        MXV_SUMS(sums[5]), MXV_SUMS(sums[6]), MXV_SUMS(sums[7])
      : "r"(upper[0]), "r"(lower[0]), "r"(upper[1]), "r"(lower[1]), "l"(columns)
      : "memory");
}

__device__ inline void begin_warpgroup_mmas() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

__device__ inline void end_warpgroup_mmas() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

/// Waits for all MMAs but those that the last `end_warpgroup_mmas` ended.
__device__ inline void wait_for_earlier_warpgroup_mmas() {
  asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
}

/// Waits for all MMAs. Naming the sums keeps the compiler from reading them earlier.
__device__ inline void wait_for_warpgroup_mmas(float4 (&sums)[8]) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
  for (float4& tile : sums) asm volatile("" : MXV_SUMS(tile));
}

#undef MXV_SUMS

}  // namespace mxv::cuda
