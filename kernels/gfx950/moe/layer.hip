// Four launches: sort the slots by expert; gate, up and the activation; the down projection; the weighted sum. Both
// products are the GEMM's own loop, on rows that are gathered through the sorted order and quantised in registers.
#include "kernels/gfx950/moe/sort.hpp"
#include "kernels/gfx950/tile/grid.hpp"

namespace mxv::gfx950 {
namespace {

constexpr int kSumsInLane = 4;
using SumTiling = Tiling<1, kWaveSize * kSumsInLane>;

/// The workspace's parts, widest elements first, which keeps each aligned.
struct Scratch {
  float* outputs;  ///< [slots, hidden]
  __bf16* h;       ///< [slots, inter]
  Routing routing;
};

/// Each expert has at most one tile that is not full.
int most_tiles(const MoeProblem& problem) {
  const int slots = problem.m * problem.top_k;
  return min(slots, slots / kGroupRows + problem.experts);
}

Scratch divide(const MoeProblem& problem, void* workspace) {
  const int slots = problem.m * problem.top_k;
  auto* const outputs = static_cast<float*>(workspace);
  auto* const h = reinterpret_cast<__bf16*>(outputs + span(slots, problem.hidden));
  auto* const tiles = reinterpret_cast<ExpertTile*>(h + span(slots, problem.inter));
  return {outputs, h, {reinterpret_cast<int*>(tiles + most_tiles(problem)), tiles, most_tiles(problem)}};
}

/// One of the two matrices, of all experts.
struct ExpertMatrices {
  const void* codes;
  const void* scales;
  int rows;
  int k;

  MXV_INLINE Weights at(int expert, int first_row) const {
    const size_t code_stride = span(rows, k / 2);
    const size_t scale_stride = ScaleLayout(k).bytes(rows);
    return Weights(static_cast<const Byte*>(codes) + expert * code_stride,
                   static_cast<const Byte*>(scales) + expert * scale_stride, first_row, rows, k);
  }
};

/// What a wave works on: 32 columns of one tile.
struct Share {
  ExpertTile tile;
  int column;

  MXV_INLINE Share(Routing routing, int columns) {
    const Origin origin = Tiling<1, kWaveColumns>::origin(columns);
    tile = routing.tiles[origin.row];
    column = origin.column;
  }

  MXV_INLINE int slot(Routing routing) const { return routing.order[tile.first + row_to_load(lane_row(), tile.rows)]; }

  template <class Element>
  MXV_INLINE void store(const Accumulator<1>& product, Element* row) const {
    if (lane_row() >= tile.rows) return;
    for (int group = 0; group < Weights::kGroups; ++group)
      store_sums(row + column + group * kGroupRows + kSumsInLane * lane_block(), product.sums[0][group]);
  }
};

/// Each lane brings its own row.
MXV_INLINE Bf16Rows gathered(const void* matrix, int row, int k) {
  return Bf16Rows(static_cast<const __bf16*>(matrix) + span(row, k), 0, 1, k);
}

MXV_INLINE float activate(float gate, float up) {
  constexpr float kLog2E = 1.44269504F;
  return gate * __builtin_amdgcn_rcpf(1 + __builtin_amdgcn_exp2f(-kLog2E * gate)) * up;
}

}  // namespace

MXV_KERNEL(kSortWaves) void moe_sort(MoeProblem problem, Scratch scratch) { sort_slots(problem, scratch.routing); }

MXV_KERNEL(1) void moe_gate_up(MoeProblem problem, Scratch scratch) {
  const Share share(scratch.routing, problem.inter);
  if (share.tile.rows == 0) return;
  const int slot = share.slot(scratch.routing);
  const Bf16Rows x = gathered(problem.x, slot / problem.top_k, problem.hidden);
  const ExpertMatrices w13 = {problem.w13_shuffle, problem.w13_scale_sh, 2 * problem.inter, problem.hidden};
  const BlockRange all = {0, blocks_in(problem.hidden)};
  const Accumulator<1> gate = multiply(x, w13.at(share.tile.expert, share.column), all);
  const Accumulator<1> up = multiply(x, w13.at(share.tile.expert, problem.inter + share.column), all);

  Accumulator<1> h;
  for (int group = 0; group < Weights::kGroups; ++group) {
    for (int i = 0; i < kSumsInLane; ++i) h.sums[0][group][i] = activate(gate.sums[0][group][i], up.sums[0][group][i]);
  }
  share.store(h, scratch.h + span(slot, problem.inter));
}

MXV_KERNEL(1) void moe_down(MoeProblem problem, Scratch scratch) {
  const Share share(scratch.routing, problem.hidden);
  if (share.tile.rows == 0) return;
  const int slot = share.slot(scratch.routing);
  const Bf16Rows h = gathered(scratch.h, slot, problem.inter);
  const ExpertMatrices w2 = {problem.w2_shuffle, problem.w2_scale_sh, problem.hidden, problem.inter};
  const Accumulator<1> output = multiply(h, w2.at(share.tile.expert, share.column), {0, blocks_in(problem.inter)});
  share.store(output, scratch.outputs + span(slot, problem.hidden));
}

MXV_KERNEL(1) void moe_sum(MoeProblem problem, Scratch scratch) {
  const Origin origin = SumTiling::origin(problem.hidden);
  const int column = origin.column + lane_index() * kSumsInLane;
  if (column >= problem.hidden) return;
  Sums sums = {};
  for (int choice = 0; choice < problem.top_k; ++choice) {
    const int slot = origin.row * problem.top_k + choice;
    if (!is_expert(problem.topk_ids[slot], problem.experts)) continue;
    const float weight = problem.topk_weights[slot];
    sums += weight * *reinterpret_cast<const Sums*>(scratch.outputs + span(slot, problem.hidden) + column);
  }
  store_sums(static_cast<__bf16*>(problem.y) + span(origin.row, problem.hidden) + column, sums);
}

size_t workspace_bytes(const MoeProblem& problem) {
  if (!is_legal_shape(problem)) return 0;
  const size_t for_each_slot = sizeof(float) * problem.hidden + sizeof(__bf16) * problem.inter + sizeof(int);
  return span(problem.m, problem.top_k) * for_each_slot + most_tiles(problem) * sizeof(ExpertTile);
}

Status moe(const MoeProblem& problem, Workspace workspace, Stream stream) {
  if (!is_legal_shape(problem)) return Status::illegal_shape;
  if (workspace.bytes < workspace_bytes(problem)) return Status::workspace_too_small;
  const Scratch scratch = divide(problem, workspace.data);
  const auto shares = [&](int columns) { return Tiling<1, kWaveColumns>::count(scratch.routing.most_tiles, columns); };
  const struct {
    void (*kernel)(MoeProblem, Scratch);
    Grid grid;
  } steps[] = {{moe_sort, {1, kSortWaves}},
               {moe_gate_up, {shares(problem.inter), 1}},
               {moe_down, {shares(problem.hidden), 1}},
               {moe_sum, {SumTiling::count(problem.m, problem.hidden), 1}}};
  for (const auto& step : steps) {
    if (const Status status = launch(step.kernel, step.grid, stream, problem, scratch); status != Status::launched)
      return status;
  }
  return Status::launched;
}

}  // namespace mxv::gfx950
