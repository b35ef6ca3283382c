// For large M: A is quantised once, into the workspace, and an FP4 x FP4 GEMM follows with no conversion in its loop.
#include "kernels/gfx950/tile/grid.hpp"

namespace mxv::gfx950 {
namespace {

constexpr int kWaves = 4;
using QuantizeTiling = Tiling<kGroupRows, kWaves * kSlabBlocks>;  // Its columns are blocks.
using GemmTiling = Tiling<QuantizedRows::kGroups * kGroupRows, kWaves * kWaveColumns>;

constexpr size_t code_bytes(const Problem& problem) { return span(problem.m, problem.k / 2); }

}  // namespace

MXV_KERNEL(kWaves) void quantize_and_shuffle(const void* x, void* q, void* scale_sh, int m, int k) {
  const int blocks = blocks_in(k);
  const Origin tile = QuantizeTiling::origin(blocks);
  const int row = tile.row + lane_row();
  const int block = tile.column + wave_index() * kSlabBlocks + lane_block();
  if (row >= m || block >= blocks) return;

  const size_t index = span(row, blocks) + block;
  const Fragments<1> quantized = quantize_block(static_cast<const Bf16Block*>(x)[index]);
  static_cast<Chunk*>(q)[index] = quantized.codes[0];
  static_cast<Byte*>(scale_sh)[ScaleLayout(k).row_offset(row) + ScaleLayout::block_offset(block)] = quantized.scales;
}

MXV_KERNEL(kWaves) void fp4_gemm(Problem problem, const void* a_scale_sh) {
  Origin tile = GemmTiling::origin(problem.n);
  tile.column += wave_index() * kWaveColumns;
  if (tile.column >= problem.n) return;
  const QuantizedRows a(problem.a, a_scale_sh, tile.row, problem.m, problem.k);
  const Weights b(problem.b_shuffle, problem.b_scale_sh, tile.column, problem.n, problem.k);
  store_result(multiply(a, b, {0, blocks_in(problem.k)}), problem, tile);
}

Status quantize(const void* x, void* q, void* scale_sh, int m, int k, Stream stream) {
  if (!is_legal_shape(m, kGroupRows, k)) return Status::illegal_shape;
  return launch(quantize_and_shuffle, {QuantizeTiling::count(m, blocks_in(k)), kWaves}, stream, x, q, scale_sh, m, k);
}

Status gemm_a4(const Problem& problem, const void* a_scale_sh, Stream stream) {
  if (!is_legal_shape(problem.m, problem.n, problem.k)) return Status::illegal_shape;
  return launch(fp4_gemm, {GemmTiling::count(problem.m, problem.n), kWaves}, stream, problem, a_scale_sh);
}

Variant external_quant_variant() {
  return Variant(
      [](const Problem& problem, void* workspace, Stream stream) {
        Byte* scales = static_cast<Byte*>(workspace) + code_bytes(problem);
        const Status status = quantize(problem.a, workspace, scales, problem.m, problem.k, stream);
        if (status != Status::launched) return status;
        Problem quantized = problem;
        quantized.a = workspace;
        return gemm_a4(quantized, scales, stream);
      },
      [](const Problem& problem) { return code_bytes(problem) + ScaleLayout(problem.k).bytes(problem.m); });
}

}  // namespace mxv::gfx950
