// C[M,N] = A * B^T on gfx950, for a 16-bit A and a B in any MX format, row-major. It is right, and not tuned.
// One wave makes one 16x16 tile of C. Check it with:
//   mxverify check COMMAND

#include <hip/hip_runtime.h>

#include <cstdint>
#include <type_traits>

namespace {

struct Format {
  int exponent_bits;
  int mantissa_bits;
};
constexpr Format mxfp8_e4m3{4, 3}, mxfp8_e5m2{5, 2}, mxfp6_e2m3{2, 3}, mxfp6_e3m2{3, 2}, mxfp4{2, 1};
using bf16 = __bf16;
using f16 = _Float16;
using f32 = float;

using Input = bf16;
constexpr Format b_format = mxfp4;
using Output = bf16;

using Eight = Input __attribute__((ext_vector_type(8)));
using Sums = float __attribute__((ext_vector_type(4)));

constexpr int tile = 16;
constexpr int block_size = 32;  // Elements along K that share a scale.
constexpr int bits = 1 + b_format.exponent_bits + b_format.mantissa_bits;

// Every finite element fits both 16-bit types exactly.
__device__ Input decode(unsigned code) {
  constexpr int bias = (1 << (b_format.exponent_bits - 1)) - 1;
  const int exponent = code >> b_format.mantissa_bits & ((1 << b_format.exponent_bits) - 1);
  const int mantissa = code & ((1 << b_format.mantissa_bits) - 1);
  const int leading_one = exponent != 0 ? 1 << b_format.mantissa_bits : 0;
  const float size = ldexpf(leading_one + mantissa, max(exponent, 1) - bias - b_format.mantissa_bits);
  return static_cast<Input>(code >> (bits - 1) & 1 ? -size : size);
}

// Eight codes fill `bits` bytes, the first code in the lowest bits.
__device__ Eight load_b(const uint8_t* bytes) {
  uint64_t codes = 0;
  for (int i = 0; i < bits; ++i) codes |= uint64_t{bytes[i]} << 8 * i;
  Eight values;
  for (int i = 0; i < 8; ++i) values[i] = decode(codes >> bits * i);
  return values;
}

template <class Values>
__device__ Sums multiply(Values a, Values b) {
  if constexpr (std::is_same_v<Input, bf16>) {
    return __builtin_amdgcn_mfma_f32_16x16x32_bf16(a, b, Sums{}, 0, 0, 0);
  } else {
    return __builtin_amdgcn_mfma_f32_16x16x32_f16(a, b, Sums{}, 0, 0, 0);
  }
}

__global__ void gemm_tile(Output* c, const Input* a, const uint8_t* b_q, const uint8_t* b_scale, int m, int n, int k) {
  // For each block a lane gives eight elements of one row of A and of B. It gets four rows of one column of C.
  const int line = threadIdx.x % tile;
  const int quarter = threadIdx.x / tile;
  const size_t first_row = size_t{blockIdx.y} * tile;
  const size_t column = size_t{blockIdx.x} * tile + line;
  const int blocks = k / block_size;

  Sums sums = {};
  for (int block = 0; block < blocks; ++block) {
    const int along = block * block_size + quarter * 8;
    Eight from_a = {};
    Eight from_b = {};
    int scale = 127;
    if (first_row + line < m) from_a = *reinterpret_cast<const Eight*>(a + (first_row + line) * k + along);
    if (column < n) {
      from_b = load_b(b_q + (column * k + along) / 8 * bits);
      scale = b_scale[column * blocks + block];
    }
    // The scale comes after the product, since a scaled weight may not fit f16.
    const Sums part = multiply(from_a, from_b);
    for (int i = 0; i < 4; ++i) sums[i] += ldexpf(part[i], scale - 127);
  }

  for (int i = 0; i < 4; ++i) {
    const size_t row = first_row + quarter * 4 + i;
    if (row < m && column < n) c[row * n + column] = static_cast<Output>(sums[i]);
  }
}

}  // namespace

void gemm(Output* c, const Input* a, const uint8_t* b_q, const uint8_t* b_scale, int m, int n, int k,
          hipStream_t stream) {
  const dim3 grid((n + tile - 1) / tile, (m + tile - 1) / tile);
  gemm_tile<<<grid, 64, 0, stream>>>(c, a, b_q, b_scale, m, n, k);
}
