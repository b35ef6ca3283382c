// The entry points of the variant that the macro MXV_VARIANT names, as `mxverify check` and ctypes call them.
#include <cstdio>

#include "kernels/cuda/gemm.hpp"

#define MXV_ENTRY_POINT extern "C" __attribute__((visibility("default")))

namespace mxv::cuda {
namespace {

constexpr Variant kVariant = Variant::MXV_VARIANT;

/// 0 when launched, 1 to decline, and 2 on error. A machine that cannot run the kernels says nothing against them.
int result_of(Shape shape, cudaError_t error) {
  if (!shape.is_legal()) return 1;
  if (error == cudaSuccess) return 0;
  std::fprintf(stderr, "The Hopper kernels did not launch: %s\n", cudaGetErrorString(error));
  return error == cudaErrorNoKernelImageForDevice || error == cudaErrorInsufficientDriver ? 1 : 2;
}

/// Calls `run` with the workspace of `variant`, which lives until the default stream has done with it.
template <class Run>
int with_workspace(Variant variant, Shape shape, int splits, Run run) {
  Launch launch{.workspace_bytes = workspace_bytes(variant, shape), .splits = splits};
  if (launch.workspace_bytes == 0) return result_of(shape, run(launch));
  if (const cudaError_t error = cudaMallocAsync(&launch.workspace, launch.workspace_bytes, launch.stream)) {
    return result_of(shape, error);
  }
  const cudaError_t error = run(launch);
  const cudaError_t free_error = cudaFreeAsync(launch.workspace, launch.stream);
  return result_of(shape, error != cudaSuccess ? error : free_error);
}

}  // namespace

MXV_ENTRY_POINT size_t mxv_workspace_bytes(int m, int n, int k) { return workspace_bytes(kVariant, {m, n, k}); }

/// `mxv_gemm` with the caller's workspace and stream.
MXV_ENTRY_POINT int mxv_gemm_async(const void* a, const void* b_shuffle, const void* b_scale_sh, void* c, int m, int n,
                                   int k, void* workspace, size_t bytes, cudaStream_t stream) {
  return result_of({m, n, k}, gemm(kVariant, {m, n, k}, {a, b_shuffle, b_scale_sh, c}, {stream, workspace, bytes}));
}

/// `mxv_gemm` with a choice of `Launch::splits`.
MXV_ENTRY_POINT int mxv_gemm_splits(const void* a, const void* /*b_q*/, const void* b_shuffle, const void* b_scale_sh,
                                    void* c, int m, int n, int k, int splits) {
  return with_workspace(kVariant, {m, n, k}, splits, [&](const Launch& launch) {
    return gemm(kVariant, {m, n, k}, {a, b_shuffle, b_scale_sh, c}, launch);
  });
}

MXV_ENTRY_POINT int mxv_gemm(const void* a, const void* b_q, const void* b_shuffle, const void* b_scale_sh, void* c,
                             int m, int n, int k) {
  return mxv_gemm_splits(a, b_q, b_shuffle, b_scale_sh, c, m, n, k, /*splits=*/0);
}

#ifdef MXV_EXPORT_STAGES
MXV_ENTRY_POINT int mxv_quant(const void* x, void* q, void* scale_sh, int m, int k) {
  return result_of({.m = m, .n = 16, .k = k}, quantize(x, q, scale_sh, m, k, nullptr));
}

MXV_ENTRY_POINT int mxv_gemm_a4(const void* a_q, const void* a_scale_sh, const void* /*b_q*/, const void* b_shuffle,
                                const void* b_scale_sh, void* c, int m, int n, int k) {
  return with_workspace(Variant::automatic, {m, n, k}, 0, [&](const Launch& launch) {
    return gemm_a4({m, n, k}, {a_q, b_shuffle, b_scale_sh, c}, a_scale_sh, launch);
  });
}
#endif

}  // namespace mxv::cuda
