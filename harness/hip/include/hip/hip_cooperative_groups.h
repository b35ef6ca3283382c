// The grid, workgroups and their tiles as objects.
#pragma once

#include <hip/hip_runtime.h>

namespace cooperative_groups {

struct thread_block {
  static __MXV_DEVICE dim3 group_index() { return blockIdx; }
  static __MXV_DEVICE dim3 thread_index() { return threadIdx; }
  static __MXV_DEVICE dim3 group_dim() { return blockDim; }
  static __MXV_DEVICE unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
  static __MXV_DEVICE unsigned num_threads() { return size(); }
  static __MXV_DEVICE unsigned thread_rank() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  }
  static __MXV_DEVICE void sync() { __syncthreads(); }
};

struct grid_group {
  static __MXV_DEVICE unsigned num_blocks() { return gridDim.x * gridDim.y * gridDim.z; }
  static __MXV_DEVICE unsigned block_rank() { return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
  static __MXV_DEVICE dim3 group_dim() { return gridDim; }
  static __MXV_DEVICE unsigned size() { return num_blocks() * thread_block::size(); }
  static __MXV_DEVICE unsigned num_threads() { return size(); }
  static __MXV_DEVICE unsigned thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
  static __MXV_DEVICE bool is_valid() { return barrier() != nullptr; }

  // The counter only grows, so each workgroup waits for the next multiple of their number.
  static __MXV_DEVICE void sync() {
    if (!is_valid()) __builtin_trap();  // Only a cooperative launch has a barrier.
    __syncthreads();
    if (thread_block::thread_rank() == 0) {
      unsigned* arrived = barrier() + 8;
      __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
      asm volatile("s_waitcnt vmcnt(0)" ::: "memory");
      const unsigned round =
          __hip_atomic_fetch_add(arrived, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT) / num_blocks();
      while (__hip_atomic_load(arrived, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT) < (round + 1) * num_blocks())
        __builtin_amdgcn_s_sleep(1);
      __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
    }
    __syncthreads();
  }

 private:
  // The hidden argument at byte 88.
  static __MXV_DEVICE unsigned* barrier() { return ((unsigned* const*)__builtin_amdgcn_implicitarg_ptr())[11]; }
};

__MXV_DEVICE grid_group this_grid() { return {}; }

template <unsigned kSize, class Parent = void>
struct thread_block_tile {
  static_assert(kSize >= 1 && kSize <= 64 && (kSize & (kSize - 1)) == 0, "a tile is a power of two within one wave");

  static __MXV_DEVICE constexpr unsigned size() { return kSize; }
  static __MXV_DEVICE constexpr unsigned num_threads() { return kSize; }
  static __MXV_DEVICE unsigned thread_rank() { return thread_block::thread_rank() % kSize; }
  static __MXV_DEVICE unsigned meta_group_rank() { return thread_block::thread_rank() / kSize; }
  static __MXV_DEVICE unsigned meta_group_size() { return (thread_block::size() + kSize - 1) / kSize; }
  static __MXV_DEVICE void sync() { __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "agent"); }

  static __MXV_DEVICE unsigned long long ballot(int predicate) {
    return __ballot(predicate) >> (__lane_id() & -kSize) & ~0ull >> (64 - kSize);
  }
  static __MXV_DEVICE int any(int predicate) { return ballot(predicate) != 0; }
  static __MXV_DEVICE int all(int predicate) { return ballot(!predicate) == 0; }

#define __MXV_TILE_SHUFFLE(name)                  \
  template <class T>                              \
  static __MXV_DEVICE T name(T value, int lane) { \
    return __##name(value, lane, kSize);          \
  }
  __MXV_TILE_SHUFFLE(shfl)
  __MXV_TILE_SHUFFLE(shfl_up)
  __MXV_TILE_SHUFFLE(shfl_down)
  __MXV_TILE_SHUFFLE(shfl_xor)
};

__MXV_DEVICE thread_block this_thread_block() { return {}; }

template <unsigned kSize>
__MXV_DEVICE thread_block_tile<kSize> tiled_partition(const thread_block&) {
  return {};
}

template <unsigned kSize, unsigned kParentSize, class Parent>
__MXV_DEVICE thread_block_tile<kSize> tiled_partition(const thread_block_tile<kParentSize, Parent>&) {
  static_assert(kSize <= kParentSize, "a tile lies within its parent");
  return {};
}

/// Any of the groups above, or a tile whose size is known only at run time.
class thread_group {
 public:
  __MXV_DEVICE thread_group(const grid_group&) : kind_(Kind::grid) {}
  __MXV_DEVICE thread_group(const thread_block&) : kind_(Kind::block) {}
  template <unsigned kSize, class Parent>
  __MXV_DEVICE thread_group(const thread_block_tile<kSize, Parent>&) : kind_(Kind::tile), tile_size_(kSize) {}

  __MXV_DEVICE unsigned size() const {
    return kind_ == Kind::grid ? grid_group::size() : kind_ == Kind::block ? thread_block::size() : tile_size_;
  }
  __MXV_DEVICE unsigned num_threads() const { return size(); }
  __MXV_DEVICE unsigned thread_rank() const {
    return kind_ == Kind::grid ? grid_group::thread_rank() : thread_block::thread_rank() % size();
  }
  __MXV_DEVICE bool is_valid() const { return kind_ != Kind::grid || grid_group::is_valid(); }
  __MXV_DEVICE void sync() const {
    if (kind_ == Kind::grid) return grid_group::sync();
    kind_ == Kind::block ? thread_block::sync() : thread_block_tile<1>::sync();
  }

 private:
  enum class Kind { grid, block, tile };

  friend __MXV_DEVICE thread_group tiled_partition(const thread_group& parent, unsigned size);
  __MXV_DEVICE explicit thread_group(unsigned tile_size) : kind_(Kind::tile), tile_size_(tile_size) {}

  Kind kind_;
  unsigned tile_size_ = 0;
};

__MXV_DEVICE thread_group tiled_partition(const thread_group&, unsigned size) { return thread_group(size); }

template <class Group>
__MXV_DEVICE void sync(const Group& group) {
  group.sync();
}

}  // namespace cooperative_groups
