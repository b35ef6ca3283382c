// MXFP4 GEMMs for Hopper (H100, H200): C[m, n] = bf16(dequantize(quantize(A)) * dequantize(B)^T), with the quantiser
// `aiter`. Every function queues its work on the given stream, allocates nothing and waits for nothing, so it can be
// captured in a graph. This header is plain C++.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

namespace mxv::cuda {

enum class Variant {
  fused,           ///< Quantises A in registers and feeds the MMA.
  splitk,          ///< The same, with K split over a cluster, which adds float32 partials in its shared memory.
  blocked,         ///< Converts A once, then runs warpgroup MMAs behind a ring of bulk copies.
  external_quant,  ///< `quantize`, then `gemm_a4`.
  automatic,       ///< Picks among the first three by shape.
};

struct Shape {
  int m, n, k;

  constexpr bool is_legal() const { return m > 0 && n > 0 && k > 0 && n % 16 == 0 && k % 64 == 0; }
};

/// Device memory, aligned to 16 bytes. Scale padding may hold anything.
struct Operands {
  const void* a;           ///< bf16 [m, k], row-major.
  const void* b_shuffle;   ///< E2M1 [n, k], in `aiter_weight_16x16`.
  const void* b_scale_sh;  ///< E8M0 [n, k / 32], in `aiter_e8m0_shuffle`.
  void* c;                 ///< bf16 [m, n], row-major.
};

struct Launch {
  cudaStream_t stream = nullptr;
  void* workspace = nullptr;  ///< Device memory, aligned to 16 bytes, that may hold anything.
  size_t workspace_bytes = 0;
  int splits = 0;  ///< The most parts to cut K into; `fused` never cuts it. 0 leaves the choice to the variant.
};

/// Depends on nothing but its arguments.
size_t workspace_bytes(Variant variant, Shape shape);

// These refuse an illegal shape, a null or misaligned pointer, or too small a workspace with cudaErrorInvalidValue.

cudaError_t gemm(Variant variant, Shape shape, const Operands& operands, const Launch& launch);

/// Quantises bf16 [m, k] to row-major codes and to scales in `aiter_e8m0_shuffle`, whose padding it leaves alone.
cudaError_t quantize(const void* x, void* q, void* scale_sh, int m, int k, cudaStream_t stream);

/// The GEMM on what `quantize` wrote: `operands.a` holds the codes. It needs the workspace of `Variant::automatic`.
cudaError_t gemm_a4(Shape shape, const Operands& operands, const void* a_scale_sh, const Launch& launch);

}  // namespace mxv::cuda
