// Picks the variant that does the least work while it still fills the device. The rule rests on counts, not on times.
#include "kernels/gfx950/tile/grid.hpp"

namespace mxv::gfx950 {
namespace {

Variant pick(const Problem& problem) {
  const size_t blocked_tiles = Tiling<32, 128>::count(problem.m, problem.n);
  const size_t wave_tiles = WaveTiling::count(problem.m, problem.n);
  const int steps = divide_up(blocks_in(problem.k), kStepBlocks);
  if (problem.m > kGroupRows) {
    // `blocked` quantises A again for each column of tiles, which is half its work. Only a small grid saves enough
    // by its single launch to repay that.
    if (blocked_tiles > kComputeUnits / 2) return external_quant_variant();
    if (blocked_tiles >= kComputeUnits / 4) return blocked_variant();
  }
  if (steps <= 2 || wave_tiles >= 4 * kComputeUnits) return fused_variant();
  // Waves of one workgroup share a compute unit; only more workgroups reach the idle ones.
  return steps >= 16 && wave_tiles < kComputeUnits / 2 ? splitk_variant() : splitk_lds_variant();
}

}  // namespace

Variant auto_variant() {
  return Variant(
      [](const Problem& problem, void* workspace, Stream stream) {
        const Variant picked = pick(problem);
        return picked.gemm(problem, {workspace, picked.workspace_bytes(problem)}, stream);
      },
      [](const Problem& problem) { return pick(problem).workspace_bytes(problem); });
}

}  // namespace mxv::gfx950
