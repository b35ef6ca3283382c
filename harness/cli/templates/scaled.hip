// C[M,N] = A * B^T on gfx950, for A and B in any two MX formats, row-major. It is right, and not tuned.
// One wave makes one 16x16 tile of C. Check it with:
//   mxverify check COMMAND

#include <hip/hip_runtime.h>

#include <cstdint>

namespace {

// The numbers are the MFMA's own.
enum Format { mxfp8_e4m3, mxfp8_e5m2, mxfp6_e2m3, mxfp6_e3m2, mxfp4 };
using bf16 = __bf16;
using f16 = _Float16;
using f32 = float;

constexpr Format a_format = mxfp4;
constexpr Format b_format = mxfp4;
using Output = bf16;

using Codes = int __attribute__((ext_vector_type(8)));
using Sums = float __attribute__((ext_vector_type(4)));

constexpr int tile = 16;
constexpr int block_size = 32;  // Elements along K that share a scale.

struct Share {
  Codes codes = {};
  int scale = 127;
};

// A lane's share of the four blocks of `row` from `first` on. Past the end of K it stays zero, and nothing is read.
template <Format format>
__device__ Share load(const uint8_t* codes, const uint8_t* scales, size_t row, int first, int blocks) {
  constexpr int words = format == mxfp4 ? 4 : (format >= mxfp6_e2m3 ? 6 : 8);  // In one block.
  const int quarter = threadIdx.x / tile;
  const int* start = reinterpret_cast<const int*>(codes) + (row * blocks + first) * words;
  Share share;
  for (int i = 0; i < words; ++i) {
    // A lane holds one whole block, but for FP8: there it holds two halves, 64 elements apart.
    const int word = words == 8 ? i / 4 * 16 + quarter * 4 + i % 4 : quarter * words + i;
    if (first + word / words < blocks) share.codes[i] = start[word];
  }
  if (first + quarter < blocks) share.scale = scales[row * blocks + first + quarter];
  return share;
}

__global__ void gemm_tile(Output* c, const uint8_t* a_q, const uint8_t* a_scale, const uint8_t* b_q,
                          const uint8_t* b_scale, int m, int n, int k) {
  const int line = threadIdx.x % tile;
  const size_t first_row = size_t{blockIdx.y} * tile;
  const size_t column = size_t{blockIdx.x} * tile + line;
  const int blocks = k / block_size;

  Sums sums = {};
  for (int first = 0; first < blocks; first += 4) {
    Share a;
    Share b;
    if (first_row + line < m) a = load<a_format>(a_q, a_scale, first_row + line, first, blocks);
    if (column < n) b = load<b_format>(b_q, b_scale, column, first, blocks);
    sums = __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(a.codes, b.codes, sums, a_format, b_format, 0, a.scale, 0,
                                                            b.scale);
  }

  // A lane ends with four rows of one column of C.
  for (int i = 0; i < 4; ++i) {
    const size_t row = first_row + threadIdx.x / tile * 4 + i;
    if (row < m && column < n) c[row * n + column] = static_cast<Output>(sums[i]);
  }
}

}  // namespace

void gemm(Output* c, const uint8_t* a_q, const uint8_t* a_scale, const uint8_t* b_q, const uint8_t* b_scale, int m,
          int n, int k, hipStream_t stream) {
  const dim3 grid((n + tile - 1) / tile, (m + tile - 1) / tile);
  gemm_tile<<<grid, 64, 0, stream>>>(c, a_q, a_scale, b_q, b_scale, m, n, k);
}
