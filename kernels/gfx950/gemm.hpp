// MXFP4 GEMMs for gfx950: C[m, n] = bf16(dequantize(quantize(A)) * dequantize(B)^T), with the quantiser `aiter`.
// Every function queues its work on the given stream, allocates nothing and waits for nothing.
// This header is plain C++; a program that uses it links a HIP runtime.
#pragma once

#include <stddef.h>

struct ihipStream_t;

namespace mxv::gfx950 {

/// The same type as hipStream_t.
using Stream = ihipStream_t*;

enum class Status { launched, illegal_shape, workspace_too_small, launch_failed };

/// All pointers are device memory, aligned to 16 bytes. Scale padding may hold anything.
struct Problem {
  const void* a;           ///< bf16 [m, k], row-major.
  const void* b_shuffle;   ///< E2M1 [n, k], in `aiter_weight_16x16`.
  const void* b_scale_sh;  ///< E8M0 [n, k / 32], in `aiter_e8m0_shuffle`.
  void* c;                 ///< bf16 [m, n], row-major.
  int m;
  int n;
  int k;
  int splits = 0;  ///< The most parts to cut K into, in a variant that cuts it. 0 leaves the choice to the variant.
};

/// Scratch memory on the device, aligned to 16 bytes. It may hold anything before a call.
struct Workspace {
  void* data = nullptr;
  size_t bytes = 0;
};

constexpr bool is_legal_shape(int m, int n, int k) { return m > 0 && n > 0 && k > 0 && n % 16 == 0 && k % 64 == 0; }

class Variant {
 public:
  using WorkspaceBytes = size_t (*)(const Problem&);
  using Launch = Status (*)(const Problem&, void* workspace, Stream);

  /// Both functions are only given legal shapes.
  constexpr explicit Variant(Launch launch, WorkspaceBytes workspace_bytes = nullptr)
      : launch_(launch), workspace_bytes_(workspace_bytes) {}

  /// Depends on the shape and the split count alone.
  size_t workspace_bytes(const Problem& problem) const {
    return workspace_bytes_ != nullptr && is_legal_shape(problem.m, problem.n, problem.k) ? workspace_bytes_(problem)
                                                                                          : 0;
  }

  Status gemm(const Problem& problem, Workspace workspace, Stream stream) const {
    if (!is_legal_shape(problem.m, problem.n, problem.k)) return Status::illegal_shape;
    if (workspace.bytes < workspace_bytes(problem)) return Status::workspace_too_small;
    return launch_(problem, workspace.data, stream);
  }

 private:
  Launch launch_;
  WorkspaceBytes workspace_bytes_;
};

// One line for each file in variants/. The build, `mxverify check` and the property suite find the file themselves.
Variant fused_variant();           ///< Quantises A in registers and feeds the MFMA.
Variant splitk_variant();          ///< K split over workgroups, float32 partials and a reduce kernel.
Variant splitk_lds_variant();      ///< K split over the waves of a workgroup.
Variant blocked_variant();         ///< Four waves share quantised A, behind double-buffered loads into LDS.
Variant external_quant_variant();  ///< `quantize`, then `gemm_a4`.
Variant auto_variant();            ///< Picks one of the others by shape.

/// Quantises bf16 [m, k] to row-major codes and to scales in `aiter_e8m0_shuffle`, whose padding it leaves alone.
Status quantize(const void* x, void* q, void* scale_sh, int m, int k, Stream stream);

/// The GEMM on an A that is quantised already: `problem.a` holds the codes that `quantize` wrote.
Status gemm_a4(const Problem& problem, const void* a_scale_sh, Stream stream);

}  // namespace mxv::gfx950
