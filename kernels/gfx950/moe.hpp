// The MXFP4 mixture-of-experts layer for gfx950: W4A4 with the quantiser `aiter`, SiLU, and gate and up as halves.
// It rounds h to bf16, and nothing else before the sum. It queues its work on the stream, and allocates nothing.
#pragma once

#include "kernels/gfx950/gemm.hpp"

namespace mxv::gfx950 {

/// All pointers are device memory, aligned to 16 bytes. Each expert's weights are laid out, and padded, on their own.
struct MoeProblem {
  const void* x;              ///< bf16 [m, hidden], row-major.
  const void* w13_shuffle;    ///< E2M1 [experts, 2 * inter, hidden], in `aiter_weight_16x16`.
  const void* w13_scale_sh;   ///< E8M0, in `aiter_e8m0_shuffle`.
  const void* w2_shuffle;     ///< E2M1 [experts, hidden, inter].
  const void* w2_scale_sh;    ///< E8M0.
  const int* topk_ids;        ///< [m, top_k]. A number that is no expert's marks an unused slot.
  const float* topk_weights;  ///< [m, top_k].
  void* y;                    ///< bf16 [m, hidden], row-major.
  int m;
  int hidden;
  int inter;
  int experts;
  int top_k;
};

constexpr int kMostExperts = 1024;

constexpr bool is_legal_shape(const MoeProblem& problem) {
  return is_legal_shape(problem.m, problem.hidden, problem.inter) && problem.hidden % 64 == 0 && problem.experts > 0 &&
         problem.experts <= kMostExperts && problem.top_k > 0 && problem.m <= (1 << 30) / problem.top_k;
}

/// Depends on the sizes alone.
size_t workspace_bytes(const MoeProblem& problem);

Status moe(const MoeProblem& problem, Workspace workspace, Stream stream);

}  // namespace mxv::gfx950
