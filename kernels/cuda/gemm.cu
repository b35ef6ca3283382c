// The variants: which kernel runs on which shape.
#include "kernels/cuda/gemm.hpp"

#include <initializer_list>

#include "kernels/cuda/blocked_kernel.cuh"
#include "kernels/cuda/direct_kernel.cuh"
#include "kernels/cuda/launch.cuh"

namespace mxv::cuda {
namespace {

// The cost model, fitted to an H200: nanoseconds beyond those that any launch takes.
constexpr unsigned kMultiprocessors = 132;
constexpr double kTileStepCost = 19, kGroupStepCost = 16, kPatchStepCost = 2, kClusterCost = 370;
constexpr double kBlockedStepCost = 110, kBlockedStartCost = 2700;

template <class A>
struct DirectPlan {
  cudaError_t (*launch)(Problem<A>, unsigned splits, cudaStream_t);
  unsigned splits;
  double cost;
};

template <class A, int kTiles, int kGroups, int kWarps>
DirectPlan<A> plan_with(Shape shape, unsigned splits) {
  using Design = Direct<kTiles, kGroups, kWarps>;
  const Split split = split_k(shape.k, splits);
  // A cluster cannot span two of the chip's groups of multiprocessors, so large clusters leave some idle.
  const size_t usable = split.parts > 2 ? kMultiprocessors * 7 / 8 : kMultiprocessors;
  const size_t waves = (blocks_for<Design>(shape.m, shape.n) * split.parts - 1) / usable + 1;
  const double step_cost = kTiles * kTileStepCost + kGroups * kGroupStepCost + kTiles * kGroups * kPatchStepCost;
  return {launch_gemm<Design, A>, splits, waves * step_cost * split.steps + (split.parts > 1 ? kClusterCost : 0)};
}

/// The cheapest tile, at the cheapest of the split counts.
template <class A>
DirectPlan<A> plan_direct(Shape shape, std::initializer_list<int> split_counts) {
  DirectPlan<A> best{};
  for (const int splits : split_counts) {
    for (const auto plan_tile :
         {plan_with<A, 2, 1, 8>, plan_with<A, 2, 2, 16>, plan_with<A, 3, 2, 8>, plan_with<A, 4, 2, 8>}) {
      const DirectPlan<A> plan = plan_tile(shape, splits);
      if (best.launch == nullptr || plan.cost < best.cost) best = plan;
    }
  }
  return best;
}

template <class A>
DirectPlan<A> plan_automatic(Shape shape) {
  return plan_direct<A>(shape, {1, 2, 4, 8});
}

bool blocked_is_faster(Shape shape) {
  const int steps_each = shape.k / kStep;
  const double steps = static_cast<double>(blocks_for<Blocked<1>>(shape.m, shape.n)) * steps_each;
  return kBlockedStartCost + steps * kBlockedStepCost / kMultiprocessors < plan_automatic<PlainA>(shape).cost;
}

/// A multiprocessor needs about three warpgroups to keep its tensor cores busy, but a short part does not repay its
/// sum.
cudaError_t launch_blocked(const Problem<const Slab*>& problem, const Launch& how) {
  constexpr size_t kBlocksWanted = 3 * kMultiprocessors, kFewestSteps = 12;
  const size_t tiles = blocks_for<Blocked<1>>(problem.m, problem.n);
  const size_t most_parts = problem.k / kStep / kFewestSteps;
  // Parts within a block are cheaper than parts in a cluster, but they cannot spread over idle multiprocessors.
  if (how.splits == 0 && most_parts >= 2 && tiles > kMultiprocessors / 2 && tiles <= kMultiprocessors)
    return launch_gemm<Blocked<4>>(problem, 1, how.stream);
  const size_t splits = how.splits > 0 ? how.splits : std::max<size_t>(1, std::min(kBlocksWanted / tiles, most_parts));
  return launch_gemm<Blocked<1>>(problem, splits, how.stream);
}

template <class A>
Problem<A> make_problem(A a, Shape shape, const Operands& operands) {
  const ShuffledB b{static_cast<const uint8_t*>(operands.b_shuffle), static_cast<const uint8_t*>(operands.b_scale_sh)};
  const auto [m, n, k] = shape;
  return {a, b, static_cast<uint16_t*>(operands.c), unsigned(m), unsigned(n), unsigned(k)};
}

template <class A>
cudaError_t run_direct(DirectPlan<A> plan, A a, Shape shape, const Operands& operands, const Launch& how) {
  if (how.splits > 0) plan = plan_direct<A>(shape, {how.splits});
  return plan.launch(make_problem(a, shape, operands), plan.splits, how.stream);
}

template <class A>
cudaError_t run_blocked(A a, Shape shape, const Operands& operands, const Launch& how) {
  auto* slabs = static_cast<Slab*>(how.workspace);
  const Problem<const Slab*> problem = make_problem<const Slab*>(slabs, shape, operands);
  // The GEMM can start beside this kernel only where the multiprocessor has already set its shared memory aside.
  const Grid grid{.blocks = slab_count(problem.m, problem.k), .threads = Slab::kThreads, .reserve_shared = true};
  if (const cudaError_t error = launch(slab_kernel<A>, grid, how.stream, a, slabs, problem.m, problem.k)) return error;
  return launch_blocked(problem, how);
}

template <class A>
cudaError_t run_automatic(A a, Shape shape, const Operands& operands, const Launch& how) {
  return blocked_is_faster(shape) ? run_blocked(a, shape, operands, how)
                                  : run_direct(plan_automatic<A>(shape), a, shape, operands, how);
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
      return run_direct(plan_direct<PlainA>(shape, {1}), a, shape, operands, {.stream = how.stream});
    case Variant::splitk:
      return run_direct(plan_direct<PlainA>(shape, {2, 4, 8}), a, shape, operands, how);
    case Variant::blocked:
      return run_blocked(a, shape, operands, how);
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
