// The entry points of the variant that the macro MXV_VARIANT names, such as `fused_variant`.
#include <hip/hip_runtime_api.h>

#include "kernels/gfx950/adapters/entry_point.hpp"

/// `mxv_gemm` with a choice of `Problem::splits`.
MXV_ENTRY_POINT int mxv_gemm_splits(const void* a, const void* /*b_q*/, const void* b_shuffle, const void* b_scale_sh,
                                    void* c, int m, int n, int k, int splits) {
  using namespace mxv::gfx950;
  const Variant variant = MXV_VARIANT();
  const Problem problem = {a, b_shuffle, b_scale_sh, c, m, n, k, splits};
  Workspace workspace = {nullptr, variant.workspace_bytes(problem)};
  if (workspace.bytes == 0) return entry_point_result(variant.gemm(problem, workspace, nullptr));

  if (hipMalloc(&workspace.data, workspace.bytes) != hipSuccess) return entry_point_result(Status::launch_failed);
  const Status status = variant.gemm(problem, workspace, nullptr);
  // hipFree waits for the kernels.
  return entry_point_result(hipFree(workspace.data) == hipSuccess ? status : Status::launch_failed);
}

MXV_ENTRY_POINT int mxv_gemm(const void* a, const void* b_q, const void* b_shuffle, const void* b_scale_sh, void* c,
                             int m, int n, int k) {
  return mxv_gemm_splits(a, b_q, b_shuffle, b_scale_sh, c, m, n, k, 0);
}
