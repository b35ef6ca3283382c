// check: moe --args x,w13_q,w13_scale,w2_q,w2_scale,topk_ids,topk_weights,y,m,hidden,inter,experts,top_k --multiple-of hidden=128,inter=128
// The MoE layer with no sort: each wave takes one token, and puts it in every row of the MFMA.
#include <hip/hip_runtime.h>

#include <cstdint>

using Words = int __attribute__((ext_vector_type(4)));
using Operand = int __attribute__((ext_vector_type(8)));
using Sums = float __attribute__((ext_vector_type(4)));

struct Layer {
  const __bf16* x;
  const Words* w13;
  const uint8_t* w13_scale;
  const Words* w2;
  const uint8_t* w2_scale;
  const int* ids;
  const float* weights;
  __bf16* h;
  __bf16* y;
  int hidden, inter, top_k;
};

__device__ inline Sums add_block(Sums sums, const __bf16* values, Words codes, int scale) {
  float block[32];
  float largest = 0;
  for (int i = 0; i < 32; ++i) {
    block[i] = values[i];  // loads a a_scale
    largest = fmaxf(largest, fabsf(block[i]));
  }
  const int exponent = max(static_cast<int>((__float_as_uint(largest) + 0x200000) >> 23) - 2, 1);
  Operand left = {};
  for (int i = 0; i < 16; ++i) {
    const float divisor = __uint_as_float(exponent << 23);
    const int pair = __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(0, block[2 * i], block[2 * i + 1], divisor, 0) & 0xFF;
    left[i / 4] |= pair << (i % 4 * 8);
  }
  const Operand right = {codes[0], codes[1], codes[2], codes[3]};
  return __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(left, right, sums, 4, 4, 0, exponent, 0, scale);  // adds
}

__global__ void gate_and_up(Layer layer) {
  const int slot = blockIdx.y;
  const int col = blockIdx.x * 16 + threadIdx.x % 16;
  const int blocks = layer.hidden / 32;
  const int expert = layer.ids[slot];
  Sums both[2] = {};
  for (int half = 0; half < 2; ++half) {
    for (int block = threadIdx.x / 16; block < blocks; block += 4) {                     // feeds sum
      const int row = (expert * 2 + half) * layer.inter + col;                           // feeds b b_scale
      const __bf16* values = layer.x + slot / layer.top_k * layer.hidden + block * 32;  // feeds a a_scale
      const Words codes = layer.w13[row * blocks + block];                               // is b
      const int scale = layer.w13_scale[row * blocks + block];                           // is b_scale
      both[half] = add_block(both[half], values, codes, scale);
    }
  }
  const float h = both[0][0] / (1 + expf(-both[0][0])) * both[1][0];
  if (threadIdx.x < 16) layer.h[slot * layer.inter + col] = static_cast<__bf16>(h);  // is a a_scale
}

__global__ void down(Layer layer) {
  const int token = blockIdx.y;
  const int col = blockIdx.x * 16 + threadIdx.x % 16;
  const int blocks = layer.inter / 32;
  float sum = 0;
  for (int choice = 0; choice < layer.top_k; ++choice) {  // feeds sum
    const int slot = token * layer.top_k + choice;
    Sums output = {};
    for (int block = threadIdx.x / 16; block < blocks; block += 4) {      // feeds sum
      const int row = layer.ids[slot] * layer.hidden + col;               // feeds b b_scale
      const __bf16* values = layer.h + slot * layer.inter + block * 32;  // feeds a a_scale
      const Words codes = layer.w2[row * blocks + block];                 // is b
      const int scale = layer.w2_scale[row * blocks + block];             // is b_scale
      output = add_block(output, values, codes, scale);
    }
    sum += layer.weights[token * layer.top_k + choice] * output[0];  // is sum
  }
  if (threadIdx.x < 16) layer.y[token * layer.hidden + col] = static_cast<__bf16>(sum);  // is c
}

extern "C" void moe(const __bf16* x, const Words* w13, const uint8_t* w13_scale, const Words* w2,
                    const uint8_t* w2_scale, const int* ids, const float* weights, __bf16* y, int m, int hidden,
                    int inter, int /*experts*/, int top_k) {
  Layer layer{x, w13, w13_scale, w2, w2_scale, ids, weights, nullptr, y, hidden, inter, top_k};
  if (hipMalloc(&layer.h, sizeof(__bf16) * m * top_k * inter) != hipSuccess) return;
  gate_and_up<<<dim3(inter / 16, m * top_k), 64>>>(layer);
  down<<<dim3(hidden / 16, m), 64>>>(layer);
  static_cast<void>(hipFree(layer.h));
}
