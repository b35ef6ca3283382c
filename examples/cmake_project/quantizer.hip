// A plain quantiser from bf16 to MXFP4, with one thread for each block of 32 elements.
#include <hip/hip_runtime.h>

__device__ float to_float(unsigned short bf16) { return __uint_as_float(unsigned{bf16} << 16); }

/// The nearest E2M1 code, with ties to even.
__device__ unsigned encode(float x) {
  const float a = fabsf(x);
  const unsigned code = (a > 0.25F) + (a >= 0.75F) + (a > 1.25F) + (a >= 1.75F) + (a > 2.5F) + (a >= 3.5F) + (a > 5);
  return x < 0 ? code | 8 : code;
}

__global__ void quantize(const unsigned short* x, unsigned char* codes, unsigned char* scales, int rows, int columns) {
  const size_t block = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const size_t row = block / columns, column = block % columns;
  if (row >= size_t(rows)) return;
  x += block * 32;

  int largest = 0;
  for (int i = 0; i < 32; ++i) largest = max(largest, x[i] & 0x7FFF);
  const int scale = max(((largest + 0x20) >> 7) - 2, 0);
  const size_t band = row / 32 * 32 * ((columns + 7) / 8 * 8);
  scales[band + column / 8 * 256 + column % 4 * 64 + row % 16 * 4 + column / 4 % 2 * 2 + row / 16 % 2] = scale;

  const auto code = [&](int i) { return encode(ldexpf(to_float(x[i]), 127 - scale)); };
  for (int i = 0; i < 16; ++i) codes[block * 16 + i] = code(2 * i) | code(2 * i + 1) << 4;
}

extern "C" int mxv_quant(const unsigned short* x, unsigned char* q, unsigned char* scale_sh, int m, int k) {
  const size_t blocks = size_t(m) * (k / 32);
  quantize<<<(blocks + 63) / 64, 64>>>(x, q, scale_sh, m, k / 32);
  return hipGetLastError() == hipSuccess ? 0 : 2;
}
