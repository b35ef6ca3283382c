// Four waves for each 32x128 tile of C. In a step of K, each wave quantises one of A's four fragments and shares it,
// then multiplies all four by its own 32 columns of B. Meanwhile the next step's data goes straight into LDS.
#include "kernels/gfx950/tile/grid.hpp"
#include "kernels/gfx950/tile/lds.hpp"

namespace mxv::gfx950 {
namespace {

constexpr int kSlabs = 2;
constexpr int kRowGroups = 2;
constexpr int kWaves = kSlabs * kRowGroups;
using BlockedTiling = Tiling<kRowGroups * kGroupRows, kWaves * kWaveColumns>;

constexpr int kRowChunks = kSlabBlocks * kChunksPerBf16Block;  ///< In one row of a bf16 fragment.
constexpr int kRowsPerLoad = kWaveSize / kRowChunks;
constexpr int kALoads = kGroupRows / kRowsPerLoad;

/// What one wave loads for one step. No other wave touches it.
struct Stage {
  static constexpr int kLoads = kALoads + kSlabs * (Weights::kGroups + 1);

  Chunk a[kALoads][kWaveSize];
  Chunk b_codes[kSlabs][Weights::kGroups][kWaveSize];
  WidenedScales b_scales[kSlabs][kWaveSize];
};

/// One step of quantised A, which every wave reads.
struct Exchange {
  Chunk codes[kSlabs][kRowGroups][kWaveSize];
  Byte scales[kSlabs][kWaveSize][kRowGroups];
};

struct Buffer {
  Stage stages[kWaves];
  Exchange exchange;
};

// Which of A's fragments this wave quantises.
MXV_INLINE int own_slab() { return wave_index() / kRowGroups; }
MXV_INLINE int own_group() { return wave_index() % kRowGroups; }

/// A row of a bf16 fragment spans all 64 banks, so unswizzled, the 16 lanes that read one block would collide.
MXV_INLINE int swizzle(int row, int chunk) { return chunk ^ row; }

/// Fills one wave's stages: its fragment of A in whole rows, which coalesce, and its columns of B.
class Loader {
 public:
  MXV_INLINE Loader(const Problem& problem, Origin origin)
      : b_(problem.b_shuffle, problem.b_scale_sh, origin.column, problem.n, problem.k), blocks_(blocks_in(problem.k)) {
    for (int load = 0; load < kALoads; ++load) {
      const int row = row_to_load(origin.row + own_group() * kGroupRows + fragment_row(load), problem.m);
      a_rows_[load] = static_cast<const Chunk*>(problem.a) + span(row, blocks_ * kChunksPerBf16Block);
    }
  }

  MXV_INLINE void fill(Stage& stage, int step) const {
    const int first_chunk = (step + own_slab() * kSlabBlocks) * kChunksPerBf16Block;
    const int last_chunk = blocks_ * kChunksPerBf16Block - 1;
    for (int load = 0; load < kALoads; ++load) {
      // A lane cannot choose its slot, so the swizzle is applied to what it fetches.
      const unsigned chunk = min(first_chunk + swizzle(fragment_row(load), lane_index() % kRowChunks), last_chunk);
      load_to_lds(a_rows_[load] + chunk, stage.a[load]);
    }
    for (int slab = 0; slab < kSlabs; ++slab) {
      const int block = block_to_load(step + slab * kSlabBlocks, blocks_);
      for (int group = 0; group < Weights::kGroups; ++group) {
        load_to_lds(b_.codes_at(group, block), stage.b_codes[slab][group]);
      }
      load_to_lds(b_.scales_at(block), stage.b_scales[slab]);
    }
  }

 private:
  MXV_INLINE static int fragment_row(int load) { return load * kRowsPerLoad + lane_index() / kRowChunks; }

  const Chunk* a_rows_[kALoads];
  Weights b_;
  int blocks_;
};

MXV_INLINE Bf16Block read_a(const Stage& stage) {
  const int row = lane_row();
  const Chunk* chunks = &stage.a[row / kRowsPerLoad][row % kRowsPerLoad * kRowChunks];
  Bf16Block block;
  for (int part = 0; part < kChunksPerBf16Block; ++part) {
    block.chunks[part] = chunks[swizzle(row, lane_block() * kChunksPerBf16Block + part)];
  }
  return block;
}

MXV_INLINE Fragments<2> read_fragments(const Chunk (&codes)[2][kWaveSize], ScalePair scales) {
  return {{codes[0][lane_index()], codes[1][lane_index()]}, scales};
}

struct Loaded {
  Bf16Block a;
  Fragments<2> b[kSlabs];
};

MXV_INLINE Loaded read(const Stage& stage) {
  Loaded loaded = {read_a(stage), {}};
  for (int slab = 0; slab < kSlabs; ++slab) {
    loaded.b[slab] = read_fragments(stage.b_codes[slab], stage.b_scales[slab][lane_index()].scales);
  }
  return loaded;
}

/// Shares this wave's fragment of A, and multiplies everyone's by its own part of B.
MXV_INLINE void add_step(Accumulator<kRowGroups>& product, Exchange& exchange, Fragments<1> own,
                         const Fragments<2> (&b)[kSlabs]) {
  const int lane = lane_index();
  exchange.codes[own_slab()][own_group()][lane] = own.codes[0];
  exchange.scales[own_slab()][lane][own_group()] = own.scales;
  // This one barrier also frees the stage for its refill, and the other exchange for the next step's writes.
  lds_barrier();
  Fragments<kRowGroups> a[kSlabs];
  for (int slab = 0; slab < kSlabs; ++slab) {
    const Byte* scales = exchange.scales[slab][lane];
    a[slab] = read_fragments(exchange.codes[slab], scales[0] | scales[1] << 8);
  }
  __builtin_amdgcn_sched_barrier(0);  // All the reads go out before the first MFMA waits for one.
  for (int slab = 0; slab < kSlabs; ++slab) product.add_product(a[slab], b[slab]);
}

/// Without __restrict__, clang would wait for `next` before it touches any LDS. It keeps that promise in mind only if
/// this function is inlined after those that it calls, and if the kernel has a single LDS variable.
__device__ void add_step_and_prefetch(Accumulator<kRowGroups>& product, Exchange& exchange, const Stage& current,
                                      Stage& __restrict__ next, const Loader& loader, int next_step) {
  loader.fill(next, next_step);
  wait_for_loads<Stage::kLoads>();
  const Loaded loaded = read(current);
  add_step(product, exchange, quantize_block(loaded.a), loaded.b);
}

}  // namespace

MXV_KERNEL(kWaves) void blocked_gemm(Problem problem) {
  __shared__ Buffer buffers[2];
  const int wave = wave_index();
  const int blocks = blocks_in(problem.k);
  Origin tile = BlockedTiling::origin(problem.n);
  tile.column += wave * kWaveColumns;
  const Loader loader(problem, tile);

  Accumulator<kRowGroups> product;
  int step = 0;
  int turn = 0;
  loader.fill(buffers[turn].stages[wave], step);
  for (; step + kStepBlocks < blocks; step += kStepBlocks, turn ^= 1) {
    add_step_and_prefetch(product, buffers[turn].exchange, buffers[turn].stages[wave], buffers[turn ^ 1].stages[wave],
                          loader, step + kStepBlocks);
  }
  wait_for_loads<0>();
  const Loaded last = read(buffers[turn].stages[wave]);
  const Fragments<1> own = mute_spare_blocks(quantize_block(last.a), step + own_slab() * kSlabBlocks, blocks);
  add_step(product, buffers[turn].exchange, own, last.b);
  store_result(product, problem, tile);
}

Variant blocked_variant() {
  return Variant([](const Problem& problem, void*, Stream stream) {
    return launch(blocked_gemm, {BlockedTiling::count(problem.m, problem.n), kWaves}, stream, problem);
  });
}

}  // namespace mxv::gfx950
