// Sorts the slots (token * top_k + choice) by expert, and cuts each expert's into tiles of 16 rows for the MFMA.
#pragma once

#include "kernels/gfx950/moe.hpp"
#include "kernels/gfx950/tile/fragment.hpp"

namespace mxv::gfx950 {

constexpr int kSortWaves = 4;

struct alignas(16) ExpertTile {
  int expert;
  int first;  ///< In `Routing::order`.
  int rows;   ///< 0 in the spare tiles at the end.
};

struct Routing {
  int* order;
  ExpertTile* tiles;
  int most_tiles;
};

MXV_INLINE bool is_expert(int id, int experts) { return id >= 0 && id < experts; }

/// The sum of `value` over the lanes below this one, plus `total`, which then grows by the sum over all lanes.
MXV_INLINE int running_sum(int value, int& total) {
  int sum = value;
  for (int distance = 1; distance < kWaveSize; distance *= 2) {
    const int below = __shfl_up(sum, distance);
    if (lane_index() >= distance) sum += below;
  }
  const int before = total + sum - value;
  total += __shfl(sum, kWaveSize - 1);
  return before;
}

/// One wave writes the tiles, and turns each expert's count into the place of its first slot.
MXV_INLINE void cut_into_tiles(int* counts, int experts, Routing routing) {
  int slots_so_far = 0;
  int tiles_so_far = 0;
  for (int base = 0; base < experts; base += kWaveSize) {
    const int expert = base + lane_index();
    const int count = expert < experts ? counts[expert] : 0;
    const int tiles = (count + kGroupRows - 1) / kGroupRows;
    const int first_slot = running_sum(count, slots_so_far);
    const int first_tile = running_sum(tiles, tiles_so_far);
    for (int tile = 0; tile < tiles; ++tile) {
      const int done = tile * kGroupRows;
      routing.tiles[first_tile + tile] = {expert, first_slot + done, min(count - done, kGroupRows)};
    }
    if (expert < experts) counts[expert] = first_slot;
  }
  for (int tile = tiles_so_far + lane_index(); tile < routing.most_tiles; tile += kWaveSize) routing.tiles[tile] = {};
}

/// Takes one workgroup. The order within an expert is left to chance, since rows of a tile do not affect each other.
MXV_INLINE void sort_slots(const MoeProblem& problem, Routing routing) {
  constexpr int kThreads = kSortWaves * kWaveSize;
  __shared__ int counters[kMostExperts];  // NOLINT(bugprone-dynamic-static-initializers): LDS has no initialiser.
  const int slots = problem.m * problem.top_k;
  for (int expert = threadIdx.x; expert < problem.experts; expert += kThreads) counters[expert] = 0;
  __syncthreads();
  for (int slot = threadIdx.x; slot < slots; slot += kThreads) {
    const int expert = problem.topk_ids[slot];
    if (is_expert(expert, problem.experts)) atomicAdd(&counters[expert], 1);
  }
  __syncthreads();
  if (wave_index() == 0) cut_into_tiles(counters, problem.experts, routing);
  __syncthreads();
  for (int slot = threadIdx.x; slot < slots; slot += kThreads) {
    const int expert = problem.topk_ids[slot];
    if (is_expert(expert, problem.experts)) routing.order[atomicAdd(&counters[expert], 1)] = slot;
  }
}

}  // namespace mxv::gfx950
