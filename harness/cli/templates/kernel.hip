// C[M,N] = bf16(dequantize(quantize(A)) * dequantize(B)^T) on gfx950, right for every legal shape, and not tuned.
// One wave makes one 16x16 tile of C. Check it with: mxverify check kernel.hip

#include <hip/hip_runtime.h>

#include <cstdint>

namespace {

using Codes = int __attribute__((ext_vector_type(8)));  // FP4 fills the first four.
using Sums = float __attribute__((ext_vector_type(4)));

constexpr int tile = 16;
constexpr int block_size = 32;  // Elements along K that share a scale.
constexpr int fp4 = 4;          // The MFMA's name for E2M1.

struct Block {
  Codes codes = {};
  int scale = 127;
};

// Rounds |x| to the nearest of 0, 0.5, 1, 1.5, 2, 3, 4 and 6. A tie goes to the even code.
__device__ unsigned encode(float x) {
  const float size = fabsf(x);
  const unsigned code = (size > 0.25f) + (size >= 0.75f) + (size > 1.25f) + (size >= 1.75f) + (size > 2.5f) +
                        (size >= 3.5f) + (size > 5.0f);
  return code | (x < 0 ? 8 : 0);
}

// aiter's rule: the scale brings the largest magnitude into [3.5, 7).
__device__ Block quantize(const uint16_t* bf16) {
  int largest = 0;
  for (int i = 0; i < block_size; ++i) largest = max(largest, bf16[i] & 0x7FFF);
  Block block{.scale = max(((largest + 0x20) >> 7) - 2, 0)};
  if (block.scale >= 253) return {};  // aiter zeroes a block whose maximum rounds up to infinity.
  for (int i = 0; i < block_size; ++i) {
    const float value = __uint_as_float(unsigned{bf16[i]} << 16);
    block.codes[i / 8] |= encode(ldexpf(value, 127 - block.scale)) << (i % 8 * 4);
  }
  return block;
}

// `mxverify layout show aiter_e8m0_shuffle` draws this.
__device__ size_t scale_offset(size_t row, int block, int blocks) {
  const int padded_blocks = (blocks + 7) / 8 * 8;
  return row / 32 * 32 * padded_blocks + block / 8 * 256 + block % 4 * 64 + row % 16 * 4 + block / 4 % 2 * 2 +
         row / 16 % 2;
}

__device__ Block load_b(const uint8_t* b_q, const uint8_t* b_scale_sh, size_t row, int block, int blocks) {
  const int* words = reinterpret_cast<const int*>(b_q + (row * blocks + block) * (block_size / 2));
  return {{words[0], words[1], words[2], words[3]}, b_scale_sh[scale_offset(row, block, blocks)]};
}

__global__ void gemm_tile(const uint16_t* a, const uint8_t* b_q, const uint8_t* b_scale_sh, __bf16* c, int m, int n,
                          int k) {
  // In each step a lane gives one block of one row of A and of B. It ends with four rows of one column of C.
  const int line = threadIdx.x % tile;
  const int quarter = threadIdx.x / tile;
  const size_t first_row = size_t{blockIdx.y} * tile;
  const size_t column = size_t{blockIdx.x} * tile + line;
  const int blocks = k / block_size;

  Sums sums = {};
  for (int step = 0; step < blocks; step += 4) {
    // Past the end of M or K a block stays zero, and neither its data nor its scale is read.
    const int block = step + quarter;
    Block from_a;
    Block from_b;
    if (block < blocks) {
      if (first_row + line < m) from_a = quantize(a + (first_row + line) * k + block * block_size);
      from_b = load_b(b_q, b_scale_sh, column, block, blocks);
    }
    sums = __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(from_a.codes, from_b.codes, sums, fp4, fp4, 0, from_a.scale,
                                                            0, from_b.scale);
  }

  for (int i = 0; i < 4; ++i) {
    const size_t row = first_row + quarter * 4 + i;
    if (row < m) c[row * n + column] = static_cast<__bf16>(sums[i]);
  }
}

}  // namespace

// Returns 0 once launched, 1 to decline the shape, and anything else on an error.
extern "C" int mxv_gemm(const void* a, const void* b_q, const void* /*b_shuffle*/, const void* b_scale_sh, void* c,
                        int m, int n, int k) {
  gemm_tile<<<dim3(n / tile, (m + tile - 1) / tile), 64>>>(
      static_cast<const uint16_t*>(a), static_cast<const uint8_t*>(b_q), static_cast<const uint8_t*>(b_scale_sh),
      static_cast<__bf16*>(c), m, n, k);
  return hipGetLastError() == hipSuccess ? 0 : 2;
}
