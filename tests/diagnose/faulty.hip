// A plain quantiser and GEMM, one thread for each block or output. -DFAULT=NAME plants one fault.
#include <hip/hip_runtime.h>

#include <cstdint>

namespace {

enum Fault {
  none,
  ties_away,
  floor_rule,
  bias_off_by_one,
  swapped_nibbles,
  row_major_scales,
  unpadded_stride,
  swapped_scales,
  shuffled_weights,
  dropped_tail,
  truncated_output,
  bf16_partials,
  unquantized_a,
};

#ifndef FAULT
#define FAULT none
#endif
constexpr Fault kFault = FAULT;

__device__ float from_bits(uint32_t bits) { return __builtin_bit_cast(float, bits); }
__device__ float widen(uint16_t bf16) { return from_bits(uint32_t{bf16} << 16); }

__device__ uint16_t narrow(float value) {
  const auto bits = __builtin_bit_cast(uint32_t, value);
  return (kFault == truncated_output ? bits : bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

__device__ float decode(int code) {
  const float magnitude = (0xC8643210U >> 4 * (code & 7) & 15) * 0.5F;
  return code & 8 ? -magnitude : magnitude;
}

__device__ int scale_of(const uint16_t* block) {
  int largest = 0;
  for (int i = 0; i < 32; ++i) largest = max(largest, block[i] & 0x7FFF);
  return max(((largest + (kFault == floor_rule ? 0 : 0x20)) >> 7) - 2, 0);
}

__device__ int encode(uint16_t value, int scale) {
  const float magnitude = __builtin_ldexpf(widen(value & 0x7FFF), 127 - scale);
  int code = 0;
  for (int below = 0; below < 7; ++below) {
    const float middle = (decode(below) + decode(below + 1)) / 2;
    code += magnitude > middle || (magnitude == middle && (kFault == ties_away || below % 2 == 1));
  }
  return code | (value >> 12 & 8);
}

__device__ int scale_offset(int row, int block, int blocks) {
  if (kFault == row_major_scales) return row * blocks + block;
  if (kFault == swapped_scales) block ^= 1;
  const int width = kFault == unpadded_stride ? blocks : (blocks + 7) / 8 * 8;
  return row / 32 * 32 * width + block / 8 * 256 + block % 4 * 64 + row % 16 * 4 + block / 4 % 2 * 2 + row / 16 % 2;
}

__device__ int nibble_shift(int element) { return 4 * ((element + (kFault == swapped_nibbles)) % 2); }

__global__ void quantize(const uint16_t* x, uint8_t* codes, uint8_t* scales, int m, int blocks) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= m * blocks) return;
  const uint16_t* block = x + 32 * index;
  const int scale = scale_of(block);
  for (int i = 0; i < 32; i += 2) {
    codes[16 * index + i / 2] = encode(block[i], scale) << nibble_shift(0) | encode(block[i + 1], scale)
                                                                                 << nibble_shift(1);
  }
  scales[scale_offset(index / blocks, index % blocks, blocks)] = scale + (kFault == bias_off_by_one);
}

__global__ void multiply(const uint16_t* a, const uint8_t* b, const uint8_t* b_scales, uint16_t* c, int m, int n,
                         int blocks) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= m * n) return;
  const int row = index / n;
  const int col = index % n;
  float total = 0;
  float partial = 0;
  for (int block = 0; block < (kFault == dropped_tail && blocks > 4 ? blocks / 4 * 4 : blocks); ++block) {
    const uint16_t* values = a + 32 * (row * blocks + block);
    const int scale = kFault == unquantized_a ? 127 : scale_of(values);
    float dot = 0;
    for (int i = 0; i < 32; ++i) {
      const float left = kFault == unquantized_a ? widen(values[i]) : decode(encode(values[i], scale));
      dot += left * decode(b[16 * (col * blocks + block) + i / 2] >> nibble_shift(i));
    }
    partial +=
        __builtin_ldexpf(dot, scale + b_scales[scale_offset(col, block, blocks)] - 254 + (kFault == bias_off_by_one));
    if (kFault == bf16_partials && block == blocks / 2 - 1) {
      total = widen(narrow(partial));
      partial = 0;
    }
  }
  c[index] = narrow(total + (kFault == bf16_partials ? widen(narrow(partial)) : partial));
}

}  // namespace

#ifdef QUANTIZER
extern "C" int mxv_quant(const void* x, void* q, void* scale_sh, int m, int k) {
  quantize<<<(m * k / 32 + 63) / 64, 64>>>(static_cast<const uint16_t*>(x), static_cast<uint8_t*>(q),
                                           static_cast<uint8_t*>(scale_sh), m, k / 32);
  return 0;
}
#else
extern "C" int mxv_gemm(const void* a, const void* b_q, const void* b_shuffle, const void* b_scale_sh, void* c, int m,
                        int n, int k) {
  multiply<<<(m * n + 63) / 64, 64>>>(static_cast<const uint16_t*>(a),
                                      static_cast<const uint8_t*>(kFault == shuffled_weights ? b_shuffle : b_q),
                                      static_cast<const uint8_t*>(b_scale_sh), static_cast<uint16_t*>(c), m, n, k / 32);
  return 0;
}
#endif
