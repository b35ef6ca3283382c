// For few tiles and a long K, in one launch: each wave of a workgroup takes a slice of K, and the first wave adds the
// others' partial sums from LDS, in a fixed order.
#include "kernels/gfx950/tile/grid.hpp"
#include "kernels/gfx950/tile/lds.hpp"

namespace mxv::gfx950 {

constexpr int kMostWaves = 8;

MXV_KERNEL(kMostWaves) void splitk_lds_gemm(Problem problem, Split split) {
  __shared__ Sums partials[kMostWaves - 1][Weights::kGroups][kWaveSize];
  const Origin tile = WaveTiling::origin(problem.n);
  const int wave = wave_index();
  Accumulator<1> product = multiply_wave_tile(problem, tile, split.slice(wave, problem.k));
  auto& sums = product.sums[0];

  if (wave != 0) {
    for (int group = 0; group < Weights::kGroups; ++group) partials[wave - 1][group][lane_index()] = sums[group];
  }
  lds_barrier();
  if (wave != 0) return;

#pragma nounroll
  for (int other = 0; other < split.count - 1; ++other) {
    for (int group = 0; group < Weights::kGroups; ++group) sums[group] += partials[other][group][lane_index()];
  }
  store_result(product, problem, tile);
}

Variant splitk_lds_variant() {
  return Variant([](const Problem& problem, void*, Stream stream) {
    const Split split = split_k(problem, kMostWaves);
    return launch(splitk_lds_gemm, {WaveTiling::count(problem.m, problem.n), split.count}, stream, problem, split);
  });
}

}  // namespace mxv::gfx950
