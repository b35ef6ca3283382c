// The plainest right kernel, and with -DFAULT=NAME a wrong one.
#include <cuda_bf16.h>

#include <cstdint>

enum Fault {
  none,
  ties_away,
  row_major_scales,
  truncates,
  skips_a_row,
  overruns,
  writes_a,
  wild_store,
  traps,
  stalls,
  caches
};
#ifndef FAULT
#define FAULT none
#endif

__constant__ float magnitudes[8] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};

__device__ double scale_of(const __nv_bfloat16* block) {
  double largest = 0;
  for (int i = 0; i < 32; ++i) largest = fmax(largest, fabs(double{__bfloat162float(block[i])}));
  int exponent = 0;
  const double fraction = frexp(largest, &exponent);
  return ldexp(1.0, max(exponent - 3 + (fraction >= 0.875), -127));
}

__device__ double round_to_e2m1(double x) {
  int code = 0;
  for (; code < 7; ++code) {
    const double midpoint = (magnitudes[code] + magnitudes[code + 1]) / 2;
    if (fabs(x) < midpoint || (fabs(x) == midpoint && code % 2 == 0 && FAULT != ties_away)) break;
  }
  return copysign(double{magnitudes[code]}, x);
}

__global__ void gemm(__nv_bfloat16* a, const uint8_t* b, const uint8_t* scales, __nv_bfloat16* c, int m, int n, int k) {
  const int row = blockIdx.x, col = blockIdx.y * blockDim.x + threadIdx.x;
  const int padded = (k / 32 + 7) / 8 * 8;
  double sum = 0;
  for (int block = 0; block < k / 32; ++block) {
    const __nv_bfloat16* x = a + row * k + block * 32;
    const int shuffled =
        col / 32 * 32 * padded + block / 8 * 256 + block % 4 * 64 + col % 16 * 4 + block / 4 % 2 * 2 + col / 16 % 2;
    const double a_scale = scale_of(x);
    const double b_scale = ldexp(1.0, scales[FAULT == row_major_scales ? col * padded + block : shuffled] - 127);
    for (int i = 0; i < 32; ++i) {
      const int code = b[col * (k / 2) + block * 16 + i / 2] >> i % 2 * 4;
      const double weight = (code & 8 ? -b_scale : b_scale) * magnitudes[code & 7];
      sum += round_to_e2m1(__bfloat162float(x[i]) / a_scale) * a_scale * weight;
    }
  }
  if (FAULT == skips_a_row && row == m - 1) return;
  c[row * n + col] = FAULT == truncates ? __float2bfloat16_rz(sum) : __double2bfloat16(sum);

  if (row != 0 || col != 0) return;
  if (FAULT == overruns) c[m * n] = 0;
  if (FAULT == writes_a) a[0] = 3.25F;
  if (FAULT == wild_store) c[1LL << 44] = 0;
  if (FAULT == traps) __trap();
  if (FAULT == stalls) {
    for (const long long start = clock64(); clock64() - start < 20'000'000'000;) continue;
  }
}

extern "C" int mxv_gemm(void* a, const uint8_t* b_q, const void*, const uint8_t* b_scale_sh, void* c, int m, int n,
                        int k) {
  if (FAULT == caches) {
    static const uint8_t* cached_for = nullptr;
    static uint8_t* copy = nullptr;
    if (cached_for != b_q) {
      cudaMalloc(&copy, n * (k / 2));
      cudaMemcpy(copy, b_q, n * (k / 2), cudaMemcpyDefault);
      cached_for = b_q;
    }
    b_q = copy;
  }
  gemm<<<dim3(m, n / 16), 16>>>(static_cast<__nv_bfloat16*>(a), b_q, b_scale_sh, static_cast<__nv_bfloat16*>(c), m, n,
                                k);
  return cudaGetLastError() == cudaSuccess ? 0 : 2;
}
