// check: gemm --args a_q,a_scale,b_q,b_scale,c,m,n,k --multiple-of n=32,k=128
// FP4 by FP4 through LDS, on the 32x32x64 MFMA. Each step stages 32 rows by 4 blocks of both operands.
#include <hip/hip_runtime.h>

#include <cstdint>

using Words = int __attribute__((ext_vector_type(4)));
using Operand = int __attribute__((ext_vector_type(8)));
using Sums = float __attribute__((ext_vector_type(16)));

__device__ inline Operand widened(Words words) { return {words[0], words[1], words[2], words[3]}; }

__global__ void staged(const Words* a, const uint8_t* a_scale, const Words* b, const uint8_t* b_scale, __bf16* c, int m,
                       int n, int k) {
  __shared__ Words a_tile[128];
  __shared__ Words b_tile[128];
  __shared__ uint8_t b_scales[128];
  const int line = threadIdx.x % 32;
  const int half = threadIdx.x / 32;
  const int blocks = k / 32;
  Sums sums = {};
  for (int step = 0; step < blocks; step += 4) {  // feeds sum
    for (int item = threadIdx.x; item < 128; item += 64) {
      const int a_row = min(static_cast<int>(blockIdx.y * 32 + item / 4), m - 1);  // feeds a
      const int b_row = blockIdx.x * 32 + item / 4;                                // feeds b b_scale
      const Words from_a = a[a_row * blocks + step + item % 4];                    // is a
      const Words from_b = b[b_row * blocks + step + item % 4];                    // is b
      const uint8_t scale = b_scale[b_row * blocks + step + item % 4];             // is b_scale
      a_tile[item % 4 * 32 + item / 4] = from_a;                                   // is a
      b_tile[item / 4 * 4 + (item + item / 4) % 4] = from_b;                       // is b
      b_scales[item % 4 * 32 + item / 4] = scale;                                  // is b_scale
    }
    __syncthreads();
    for (int pair = 0; pair < 2; ++pair) {  // feeds sum
      const int row = min(static_cast<int>(blockIdx.y * 32 + line), m - 1);         // feeds a_scale
      const int of_a = a_scale[row * blocks + step + pair * 2 + half];              // is a_scale
      const int of_b = b_scales[(pair * 2 + half) * 32 + line];                     // is b_scale
      const Operand left = widened(a_tile[(pair * 2 + half) * 32 + line]);          // is a
      const Operand right = widened(b_tile[line * 4 + (pair * 2 + half + line) % 4]);  // is b
      sums = __builtin_amdgcn_mfma_scale_f32_32x32x64_f8f6f4(left, right, sums, 4, 4, 0, of_a, 0, of_b);  // adds
    }
    __syncthreads();
  }
  for (int i = 0; i < 16; ++i) {
    const int row = blockIdx.y * 32 + i / 4 * 8 + half * 4 + i % 4;                  // feeds c
    if (row < m) c[row * n + blockIdx.x * 32 + line] = static_cast<__bf16>(sums[i]);  // is c
  }
}

extern "C" void gemm(const Words* a, const uint8_t* a_scale, const Words* b, const uint8_t* b_scale, __bf16* c, int m,
                     int n, int k) {
  staged<<<dim3(n / 32, (m + 31) / 32), 64>>>(a, a_scale, b, b_scale, c, m, n, k);
}
