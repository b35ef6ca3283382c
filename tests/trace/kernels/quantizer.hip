// check: quantize --args x,q,scale,m,k
// Sixteen lanes share a block: each takes two elements, and shuffles find the largest.
#include <hip/hip_runtime.h>

#include <cstdint>

__device__ inline unsigned encode(float x) {
  const float size = fabsf(x);
  const unsigned code = (size > 0.25F) + (size >= 0.75F) + (size > 1.25F) + (size >= 1.75F) + (size > 2.5F) +
                        (size >= 3.5F) + (size > 5.0F);
  return code | (__float_as_uint(x) >> 28 & 8);
}

__global__ void quantize_row(const uint16_t* x, uint8_t* q, uint8_t* scale, int k) {
  const int row = blockIdx.y;
  const int block = blockIdx.x * 4 + threadIdx.x / 16;
  const int pair = threadIdx.x % 16;
  if (block >= k / 32) return;
  const unsigned even = x[row * k + block * 32 + pair * 2];     // is a a_scale
  const unsigned odd = x[row * k + block * 32 + pair * 2 + 1];  // is a a_scale
  int largest = max(even & 0x7FFF, odd & 0x7FFF);
  for (int distance = 1; distance < 16; distance *= 2)       // feeds a_scale
    largest = max(largest, __shfl_xor(largest, distance));  // is a_scale
  const int exponent = max(((largest + 0x20) >> 7) - 2, 0);
  const unsigned low = encode(ldexpf(__uint_as_float(even << 16), 127 - exponent));
  const unsigned high = encode(ldexpf(__uint_as_float(odd << 16), 127 - exponent));
  q[row * (k / 2) + block * 16 + pair] = low | high << 4;    // is c
  if (pair == 0) scale[row * (k / 32) + block] = exponent;  // is c
}

extern "C" void quantize(const uint16_t* x, uint8_t* q, uint8_t* scale, int m, int k) {
  quantize_row<<<dim3((k + 127) / 128, m), 64>>>(x, q, scale, k);
}
