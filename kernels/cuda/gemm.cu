// The variants: which kernel runs on which shape.
#include "kernels/cuda/gemm.hpp"

#include <cmath>
#include <initializer_list>
#include <limits>

#include "kernels/cuda/blocked_kernel.cuh"
#include "kernels/cuda/direct_kernel.cuh"
#include "kernels/cuda/launch.cuh"

namespace mxv::cuda {
namespace {

// The cost model, in nanoseconds, fitted to an H200 and an H100.
constexpr unsigned kMultiprocessors = 132;

template <class A>
struct Plan {
  cudaError_t (*run)(A, Shape, const Operands&, const Launch&, unsigned splits) = nullptr;
  unsigned splits = 1;
  double cost = std::numeric_limits<double>::infinity();

  void keep_cheapest(std::initializer_list<Plan> others) {
    for (const Plan& other : others) {
      if (other.cost < cost) *this = other;
    }
  }
};

/// The blocks that the busiest multiprocessor gets.
template <class Design>
double waves_of(Shape shape, Split split) {
  // A cluster cannot span two of the chip's groups of multiprocessors, so large clusters leave some idle.
  const size_t usable = split.parts > 2 ? kMultiprocessors * 7 / 8 : kMultiprocessors;
  const size_t waves = (blocks_for<Design>(shape.m, shape.n) * split.parts - 1) / usable + 1;
  return static_cast<double>(waves);
}

template <class A>
Problem<A> make_problem(A a, Shape shape, const Operands& operands) {
  const ShuffledB b{static_cast<const uint8_t*>(operands.b_shuffle), static_cast<const uint8_t*>(operands.b_scale_sh)};
  const auto [m, n, k] = shape;
  return {a, b, static_cast<uint16_t*>(operands.c), unsigned(m), unsigned(n), unsigned(k)};
}

template <class Design, class A>
cudaError_t run_direct(A a, Shape shape, const Operands& operands, const Launch& how, unsigned splits) {
  return launch_gemm<Design>(make_problem(a, shape, operands), splits, how.stream);
}

template <class A, int kTiles, int kGroups, int kWarps>
Plan<A> plan_tile(Shape shape, unsigned splits) {
  constexpr double kStartCost = 300, kRoundCost = 1200, kClusterCost = 370;
  constexpr double kStepCost = 15 * kTiles + 10 * kGroups + 2 * kTiles * kGroups;
  using Long = Direct<kTiles, kGroups, kWarps>;
  using Short = ShortDirect<kTiles, kGroups>;
  const Split split = split_k(shape.k, splits);
  const bool is_short = shape.k <= Short::kMostK && split.parts == 1;
  const double waves = waves_of<Long>(shape, split);
  // Blocks that are resident together wait for their first loads together.
  const double rounds = std::ceil(waves / (is_short ? Short::kResidentBlocks : Long::kResidentBlocks));
  const double cost =
      kStartCost + rounds * kRoundCost + waves * std::min<unsigned>(split.steps, shape.k / kStep) * kStepCost;
  return {is_short ? run_direct<Short, A> : run_direct<Long, A>, splits, cost + (split.parts > 1 ? kClusterCost : 0)};
}

/// The cheapest tile, at the cheapest of the split counts.
template <class A>
Plan<A> plan_direct(Shape shape, std::initializer_list<int> split_counts) {
  Plan<A> best;
  for (const int splits : split_counts) {
    best.keep_cheapest({plan_tile<A, 2, 1, 8>(shape, splits), plan_tile<A, 2, 2, 12>(shape, splits),
                        plan_tile<A, 3, 2, 8>(shape, splits), plan_tile<A, 4, 2, 8>(shape, splits)});
  }
  return best;
}

/// As much of B as the L2 cache can take without losing what the previous kernel works on.
unsigned steps_to_prefetch(Shape shape) {
  constexpr size_t kMostBytes = 8 << 20;
  return std::min<size_t>(kMostBytes / (size_t(shape.n) * kStep / 2), shape.k / kStep);
}

template <class Design, class A>
cudaError_t run_blocked(A a, Shape shape, const Operands& operands, const Launch& how, unsigned splits) {
  // Blocks that are launched early go wherever there is room, so small ones would spread unevenly.
  constexpr bool kEarly = Design::kResidentBlocks == 1;
  constexpr size_t kReservedBytes = kEarly ? 196 << 10 : kAllSharedBytes;
  auto* slabs = static_cast<Slab*>(how.workspace);
  const Problem<const Slab*> problem = make_problem<const Slab*>(slabs, shape, operands);
  Grid grid{.blocks = slab_count(problem.m, problem.k), .threads = Slab::kThreads, .reserved_bytes = kReservedBytes};
  if (kEarly && grid.blocks <= kMultiprocessors) {
    // Smaller blocks spread evenly over all multiprocessors.
    constexpr unsigned kPieces = 4;
    grid.blocks *= kPieces;
    grid.threads /= kPieces;
    // They would crowd into those that the last GEMM left idle, unless each took its share of the room beside one.
    const size_t room = kReservedBytes - 2 * kSystemBytes - shared_bytes_for<Design>(split_k(problem.k, splits));
    grid.shared_bytes = room / divide_up(grid.blocks, kMultiprocessors) - kSystemBytes;
  }
  const cudaError_t error = launch(slab_kernel<A, kEarly>, grid, how.stream, make_problem(a, shape, operands), slabs,
                                   steps_to_prefetch(shape));
  return error != cudaSuccess ? error : launch_gemm<Design>(problem, splits, how.stream, kReservedBytes);
}

/// Blocks of one warpgroup, which hide one another's starts and ends.
template <class A>
Plan<A> plan_narrow(Shape shape, unsigned splits) {
  constexpr double kStartCost = 2200, kWaveCost = 350, kStepCost = 120, kStepLatency = 70;
  constexpr double kClusterCost = 700, kClusterWaveCost = 250;
  using Design = Blocked<1, 1>;
  const Split split = split_k(shape.k, splits);
  const double wave_cost = kWaveCost + split.steps * kStepCost + (split.parts > 1 ? kClusterWaveCost : 0);
  const double cost = kStartCost + split.steps * kStepLatency + waves_of<Design>(shape, split) * wave_cost;
  return {run_blocked<Design, A>, splits, cost + (split.parts > 1 ? kClusterCost : 0)};
}

/// Blocks of three warpgroups, which fetch A once for all three.
template <class A>
Plan<A> plan_wide(Shape shape, unsigned splits) {
  constexpr double kWaveCost = 2500, kStepCost = 335, kClusterCost = 1000;
  // Larger clusters of such blocks often do not fit the chip at once.
  constexpr unsigned kMostParts = 4;
  using Design = Blocked<3, 1>;
  const Split split = split_k(shape.k, splits);
  if (split.parts > kMostParts) return {};
  const double wave_cost = kWaveCost + split.steps * kStepCost + (split.parts > 1 ? kClusterCost : 0);
  return {run_blocked<Design, A>, splits, waves_of<Design>(shape, split) * wave_cost};
}

/// Blocks of four warpgroups that split K. That is cheaper than a cluster, but cannot spread over idle multiprocessors.
template <class A>
Plan<A> plan_deep(Shape shape) {
  constexpr double kWaveCost = 3100, kStepCost = 440;
  constexpr unsigned kParts = 4;
  using Design = Blocked<1, kParts>;
  const double wave_cost = kWaveCost + split_k(shape.k, kParts).steps * kStepCost;
  return {run_blocked<Design, A>, 1, waves_of<Design>(shape, split_k(shape.k, 1)) * wave_cost};
}

/// `splits` is as in `Launch`.
template <class A>
Plan<A> plan_blocked(Shape shape, int splits) {
  Plan<A> best;
  if (splits > 0) {
    best.keep_cheapest({plan_narrow<A>(shape, splits), plan_wide<A>(shape, splits)});
    return best;
  }
  best = plan_deep<A>(shape);
  for (const int count : {1, 2, 3, 4, 6, 8})
    best.keep_cheapest({plan_narrow<A>(shape, count), plan_wide<A>(shape, count)});
  return best;
}

bool blocked_is_faster(Shape shape) {
  return plan_blocked<PlainA>(shape, 0).cost < plan_direct<PlainA>(shape, {1, 2, 4, 8}).cost;
}

template <class A>
Plan<A> plan_automatic(Shape shape, int splits) {
  if (blocked_is_faster(shape)) return plan_blocked<A>(shape, splits);
  return splits > 0 ? plan_direct<A>(shape, {splits}) : plan_direct<A>(shape, {1, 2, 4, 8});
}

template <class A>
cudaError_t run(const Plan<A>& plan, A a, Shape shape, const Operands& operands, const Launch& how) {
  return plan.run(a, shape, operands, how, plan.splits);
}

template <class A>
cudaError_t run_automatic(A a, Shape shape, const Operands& operands, const Launch& how) {
  return run(plan_automatic<A>(shape, how.splits), a, shape, operands, how);
}

size_t code_bytes(Shape shape) { return size_t(shape.m) * (shape.k / 2); }
size_t scale_bytes(Shape shape) { return size_t{divide_up(shape.m, 32)} * 32 * padded_scale_columns(shape.k); }

/// The workspace holds the codes, the scales, and then what `gemm_a4` needs.
cudaError_t run_external_quant(Shape shape, Operands operands, Launch how) {
  auto* codes = static_cast<uint8_t*>(how.workspace);
  uint8_t* scales = codes + code_bytes(shape);
  if (const cudaError_t error = quantize(operands.a, codes, scales, shape.m, shape.k, how.stream)) return error;
  how.workspace = scales + scale_bytes(shape);
  return run_automatic(PackedA{codes, scales}, shape, operands, how);
}

bool are_usable(std::initializer_list<const void*> pointers) {
  return std::all_of(pointers.begin(), pointers.end(), [](const void* pointer) {
    return pointer != nullptr && reinterpret_cast<uintptr_t>(pointer) % 16 == 0;
  });
}

bool is_valid(Variant variant, Shape shape, const Operands& operands, const Launch& how) {
  const size_t needed = workspace_bytes(variant, shape);
  return shape.is_legal() && are_usable({operands.a, operands.b_shuffle, operands.b_scale_sh, operands.c}) &&
         (needed == 0 || (how.workspace_bytes >= needed && are_usable({how.workspace})));
}

}  // namespace

size_t workspace_bytes(Variant variant, Shape shape) {
  if (!shape.is_legal() || variant == Variant::fused || variant == Variant::splitk) return 0;
  const bool needs_slabs = variant == Variant::blocked || blocked_is_faster(shape);
  return (needs_slabs ? slab_count(shape.m, shape.k) * sizeof(Slab) : 0) +
         (variant == Variant::external_quant ? code_bytes(shape) + scale_bytes(shape) : 0);
}

cudaError_t gemm(Variant variant, Shape shape, const Operands& operands, const Launch& how) {
  if (!is_valid(variant, shape, operands, how)) return cudaErrorInvalidValue;
  const PlainA a{static_cast<const uint16_t*>(operands.a)};
  switch (variant) {
    case Variant::fused:
      return run(plan_direct<PlainA>(shape, {1}), a, shape, operands, how);
    case Variant::splitk:
      return run(how.splits > 0 ? plan_direct<PlainA>(shape, {how.splits}) : plan_direct<PlainA>(shape, {2, 4, 8}), a,
                 shape, operands, how);
    case Variant::blocked:
      return run(plan_blocked<PlainA>(shape, how.splits), a, shape, operands, how);
    case Variant::external_quant:
      return run_external_quant(shape, operands, how);
    case Variant::automatic:
      return run_automatic(a, shape, operands, how);
  }
  return cudaErrorInvalidValue;
}

cudaError_t quantize(const void* x, void* q, void* scale_sh, int m, int k, cudaStream_t stream) {
  if (!Shape{m, kTileRows, k}.is_legal() || !are_usable({x, q, scale_sh})) return cudaErrorInvalidValue;
  return launch(quantize_kernel, {.blocks = slab_count(m, k), .threads = Slab::kThreads}, stream,
                PlainA{static_cast<const uint16_t*>(x)}, static_cast<uint8_t*>(q), static_cast<uint8_t*>(scale_sh),
                unsigned(m), unsigned(k));
}

cudaError_t gemm_a4(Shape shape, const Operands& operands, const void* a_scale_sh, const Launch& how) {
  if (!is_valid(Variant::automatic, shape, operands, how) || !are_usable({a_scale_sh})) return cudaErrorInvalidValue;
  const PackedA a{static_cast<const uint8_t*>(operands.a), static_cast<const uint8_t*>(a_scale_sh)};
  return run_automatic(a, shape, operands, how);
}

}  // namespace mxv::cuda
