// One wave for each 16x32 tile of C. It quantises A in registers and needs neither LDS nor a workspace.
#include "kernels/gfx950/tile/grid.hpp"

namespace mxv::gfx950 {

MXV_KERNEL(1) void fused_gemm(Problem problem) {
  const Origin tile = WaveTiling::origin(problem.n);
  store_result(multiply_wave_tile(problem, tile, {0, blocks_in(problem.k)}), problem, tile);
}

Variant fused_variant() {
  return Variant([](const Problem& problem, void*, Stream stream) {
    return launch(fused_gemm, {WaveTiling::count(problem.m, problem.n), 1}, stream, problem);
  });
}

}  // namespace mxv::gfx950
