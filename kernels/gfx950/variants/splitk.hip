// For few tiles and a long K: each slice of K has its own workgroup, which writes float32 partial sums to the
// workspace. A second kernel adds them in a fixed order and rounds once, so the result repeats bit for bit.
#include "kernels/gfx950/tile/grid.hpp"

namespace mxv::gfx950 {
namespace {

constexpr int kMostSlices = 64;
constexpr int kReduceWaves = 4;
constexpr int kReduceThreads = kReduceWaves * kWaveSize;

constexpr size_t outputs(const Problem& problem) { return span(problem.m, problem.n); }

}  // namespace

MXV_KERNEL(1) void splitk_partials(Problem problem, Split split, float* partials) {
  const Origin tile = WaveTiling::origin(problem.n);
  const int slice = blockIdx.y;
  const Accumulator<1> product = multiply_wave_tile(problem, tile, split.slice(slice, problem.k));
  product.store(partials + slice * outputs(problem), tile.row, tile.column, problem.m, problem.n);
}

MXV_KERNEL(kReduceWaves) void splitk_reduce(Problem problem, Split split, float* partials) {
  const size_t first = (span(blockIdx.x, kReduceThreads) + threadIdx.x) * 4;
  if (first >= outputs(problem)) return;
  Sums total = {};
  for (int slice = 0; slice < split.count; ++slice) {
    total += *reinterpret_cast<const Sums*>(partials + slice * outputs(problem) + first);
  }
  store_sums(static_cast<__bf16*>(problem.c) + first, total);
}

Variant splitk_variant() {
  return Variant(
      [](const Problem& problem, void* workspace, Stream stream) {
        const Split split = split_k(problem, kMostSlices);
        auto* partials = static_cast<float*>(workspace);
        const Grid grid = {WaveTiling::count(problem.m, problem.n), 1, split.count};
        const Status status = launch(splitk_partials, grid, stream, problem, split, partials);
        if (status != Status::launched) return status;
        const Grid reduce_grid = {divide_up(outputs(problem), 4 * kReduceThreads), kReduceWaves};
        return launch(splitk_reduce, reduce_grid, stream, problem, split, partials);
      },
      [](const Problem& problem) { return split_k(problem, kMostSlices).count * outputs(problem) * sizeof(float); });
}

}  // namespace mxv::gfx950
