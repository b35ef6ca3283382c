// check: gemm --args a_q,a_scale,b_q,b_scale,c,m,n,k --multiple-of k=64 --at-most m=8,n=64,k=512
// No matrix instruction: codes are looked up in a table. K is split in two, and a second launch adds the halves.
#include <hip/hip_runtime.h>

#include <cstdint>

__constant__ float values[16] = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6, -0.0F, -0.5F, -1, -1.5F, -2, -3, -4, -6};

__global__ void partial_sums(const uint8_t* a, const uint8_t* a_scale, const uint8_t* b, const uint8_t* b_scale,
                             float* parts, int m, int n, int k) {
  const int col = blockIdx.x * 64 + threadIdx.x;
  const int row = blockIdx.y;
  const int part = blockIdx.z;
  if (col >= n) return;
  float sum = 0;
  for (int block = part * (k / 64); block < (part + 1) * (k / 64); ++block) {  // feeds sum
    float in_block = 0;
    for (int i = 0; i < 32; ++i) {                                // feeds sum
      const int a_byte = a[row * (k / 2) + block * 16 + i / 2];   // is a
      const int b_byte = b[col * (k / 2) + block * 16 + i / 2];   // is b
      const float left = values[(a_byte >> (i % 2 * 4)) & 15];    // is a
      const float right = values[(b_byte >> (i % 2 * 4)) & 15];   // is b
      in_block += left * right;                                   // adds
    }
    const int of_a = a_scale[row * (k / 32) + block];  // is a_scale
    const int of_b = b_scale[col * (k / 32) + block];  // is b_scale
    sum += ldexpf(in_block, of_a + of_b - 254);        // adds
  }
  parts[(part * m + row) * n + col] = sum;  // is sum c
}

__global__ void add_parts(const float* parts, __bf16* c, int m, int n) {
  const int col = blockIdx.x * 64 + threadIdx.x;
  const int row = blockIdx.y;
  if (col >= n) return;
  const float first = parts[row * n + col];           // is sum c
  const float second = parts[(m + row) * n + col];    // is sum c
  c[row * n + col] = static_cast<__bf16>(first + second);  // is c
}

extern "C" void gemm(const uint8_t* a, const uint8_t* a_scale, const uint8_t* b, const uint8_t* b_scale, __bf16* c,
                     int m, int n, int k) {
  float* parts = nullptr;
  if (hipMalloc(&parts, sizeof(float) * 2 * m * n) != hipSuccess) return;
  partial_sums<<<dim3((n + 63) / 64, m, 2), 64>>>(a, a_scale, b, b_scale, parts, m, n, k);
  add_parts<<<dim3((n + 63) / 64, m), 64>>>(parts, c, m, n);
  static_cast<void>(hipFree(parts));
}
