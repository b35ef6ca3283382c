// Four waves for each 32x128 tile of C. In a step of K, each wave quantises one of A's four fragments and shares it,
// then multiplies all four by its own 32 columns of B. Meanwhile the next step's data goes straight into LDS.
#include "kernels/gfx950/tile/grid.hpp"
#include "kernels/gfx950/tile/lds.hpp"

namespace mxv::gfx950 {
namespace {

constexpr int slabs = 2;
constexpr int row_groups = 2;
constexpr int waves = slabs * row_groups;
using BlockedTiling = Tiling<row_groups * group_rows, waves * wave_columns>;

constexpr int row_chunks = slab_blocks * chunks_per_bf16_block;  ///< In one row of a bf16 fragment.
constexpr int rows_per_load = wave_size / row_chunks;
constexpr int a_loads = group_rows / rows_per_load;

/// What one wave loads for one step. No other wave touches it.
struct Stage {
  static constexpr int loads = a_loads + slabs * (Weights::groups + 1);

  Chunk a[a_loads][wave_size];
  Chunk b_codes[slabs][Weights::groups][wave_size];
  WidenedScales b_scales[slabs][wave_size];
};

/// One step of quantised A, which every wave reads.
struct Exchange {
  Chunk codes[slabs][row_groups][wave_size];
  Byte scales[slabs][wave_size][row_groups];
};

struct Buffer {
  Stage stages[waves];
  Exchange exchange;
};

// Which of A's fragments this wave quantises.
MXV_INLINE int own_slab() { return wave_index() / row_groups; }
MXV_INLINE int own_group() { return wave_index() % row_groups; }

/// A row of a bf16 fragment spans all 64 banks, so unswizzled, the 16 lanes that read one block would collide.
MXV_INLINE int swizzle(int row, int chunk) { return chunk ^ row; }

/// Fills one wave's stages: its fragment of A in whole rows, which coalesce, and its columns of B.
class Loader {
 public:
  MXV_INLINE Loader(const Problem& problem, Origin origin)
      : b_(problem.b_shuffle, problem.b_scale_sh, origin.column, problem.n, problem.k), blocks_(blocks_in(problem.k)) {
    for (int load = 0; load < a_loads; ++load) {
      const int row = row_to_load(origin.row + own_group() * group_rows + fragment_row(load), problem.m);
      a_rows_[load] = static_cast<const Chunk*>(problem.a) + span(row, blocks_ * chunks_per_bf16_block);
    }
  }

  MXV_INLINE void fill(Stage& stage, int step) const {
    const int first_chunk = (step + own_slab() * slab_blocks) * chunks_per_bf16_block;
    const int last_chunk = blocks_ * chunks_per_bf16_block - 1;
    for (int load = 0; load < a_loads; ++load) {
      // A lane cannot choose its slot, so the swizzle is applied to what it fetches.
      const unsigned chunk = min(first_chunk + swizzle(fragment_row(load), lane_index() % row_chunks), last_chunk);
      load_to_lds(a_rows_[load] + chunk, stage.a[load]);
    }
    for (int slab = 0; slab < slabs; ++slab) {
      const int block = block_to_load(step + slab * slab_blocks, blocks_);
      for (int group = 0; group < Weights::groups; ++group) {
        load_to_lds(b_.codes_at(group, block), stage.b_codes[slab][group]);
      }
      load_to_lds(b_.scales_at(block), stage.b_scales[slab]);
    }
  }

 private:
  MXV_INLINE static int fragment_row(int load) { return load * rows_per_load + lane_index() / row_chunks; }

  const Chunk* a_rows_[a_loads];
  Weights b_;
  int blocks_;
};

MXV_INLINE Bf16Block read_a(const Stage& stage) {
  const int row = lane_row();
  const Chunk* chunks = &stage.a[row / rows_per_load][row % rows_per_load * row_chunks];
  Bf16Block block;
  for (int part = 0; part < chunks_per_bf16_block; ++part) {
    block.chunks[part] = chunks[swizzle(row, lane_block() * chunks_per_bf16_block + part)];
  }
  return block;
}

MXV_INLINE Fragments<2> read_fragments(const Chunk (&codes)[2][wave_size], ScalePair scales) {
  return {{codes[0][lane_index()], codes[1][lane_index()]}, scales};
}

struct Loaded {
  Bf16Block a;
  Fragments<2> b[slabs];
};

MXV_INLINE Loaded read(const Stage& stage) {
  Loaded loaded = {read_a(stage), {}};
  for (int slab = 0; slab < slabs; ++slab) {
    loaded.b[slab] = read_fragments(stage.b_codes[slab], stage.b_scales[slab][lane_index()].scales);
  }
  return loaded;
}

/// Shares this wave's fragment of A, and multiplies everyone's by its own part of B.
MXV_INLINE void add_step(Accumulator<row_groups>& product, Exchange& exchange, Fragments<1> own,
                         const Fragments<2> (&b)[slabs]) {
  const int lane = lane_index();
  exchange.codes[own_slab()][own_group()][lane] = own.codes[0];
  exchange.scales[own_slab()][lane][own_group()] = own.scales;
  // This one barrier also frees the stage for its refill, and the other exchange for the next step's writes.
  lds_barrier();
  Fragments<row_groups> a[slabs];
  for (int slab = 0; slab < slabs; ++slab) {
    const Byte* scales = exchange.scales[slab][lane];
    a[slab] = read_fragments(exchange.codes[slab], scales[0] | scales[1] << 8);
  }
  __builtin_amdgcn_sched_barrier(0);  // All the reads go out before the first MFMA waits for one.
  for (int slab = 0; slab < slabs; ++slab) product.add_product(a[slab], b[slab]);
}

/// Without __restrict__, clang would wait for `next` before it touches any LDS. It keeps that promise in mind only if
/// this function is inlined after those that it calls, and if the kernel has a single LDS variable.
__device__ void add_step_and_prefetch(Accumulator<row_groups>& product, Exchange& exchange, const Stage& current,
                                      Stage& __restrict__ next, const Loader& loader, int next_step) {
  loader.fill(next, next_step);
  wait_for_loads<Stage::loads>();
  const Loaded loaded = read(current);
  add_step(product, exchange, quantize_block(loaded.a), loaded.b);
}

}  // namespace

MXV_KERNEL(waves) void blocked_gemm(Problem problem) {
  __shared__ Buffer buffers[2];
  const int wave = wave_index();
  const int blocks = blocks_in(problem.k);
  Origin tile = BlockedTiling::origin(problem.n);
  tile.column += wave * wave_columns;
  const Loader loader(problem, tile);

  Accumulator<row_groups> product;
  int step = 0;
  int turn = 0;
  loader.fill(buffers[turn].stages[wave], step);
  for (; step + step_blocks < blocks; step += step_blocks, turn ^= 1) {
    add_step_and_prefetch(product, buffers[turn].exchange, buffers[turn].stages[wave], buffers[turn ^ 1].stages[wave],
                          loader, step + step_blocks);
  }
  wait_for_loads<0>();
  const Loaded last = read(buffers[turn].stages[wave]);
  const Fragments<1> own = mute_spare_blocks(quantize_block(last.a), step + own_slab() * slab_blocks, blocks);
  add_step(product, buffers[turn].exchange, own, last.b);
  store_result(product, problem, tile);
}

Variant blocked_variant() {
  return Variant([](const Problem& problem, void*, Stream stream) {
    return launch(blocked_gemm, {BlockedTiling::count(problem.m, problem.n), waves}, stream, problem);
  });
}

}  // namespace mxv::gfx950
