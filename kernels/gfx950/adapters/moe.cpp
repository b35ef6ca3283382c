#include "kernels/gfx950/moe.hpp"

#include <hip/hip_runtime_api.h>

#include "kernels/gfx950/adapters/entry_point.hpp"

MXV_ENTRY_POINT int mxv_moe(const void* x, const void* w13_shuffle, const void* w13_scale_sh, const void* w2_shuffle,
                            const void* w2_scale_sh, const int* topk_ids, const float* topk_weights, void* y, int m,
                            int hidden, int inter, int experts, int top_k) {
  using namespace mxv::gfx950;
  const MoeProblem problem = {x, w13_shuffle, w13_scale_sh, w2_shuffle, w2_scale_sh, topk_ids, topk_weights,
                              y, m,           hidden,       inter,      experts,     top_k};
  if (!is_legal_shape(problem)) return entry_point_result(Status::illegal_shape);
  Workspace workspace = {nullptr, workspace_bytes(problem)};
  if (hipMalloc(&workspace.data, workspace.bytes) != hipSuccess) return entry_point_result(Status::launch_failed);
  const Status status = moe(problem, workspace, nullptr);
  // hipFree waits for the kernels.
  return entry_point_result(hipFree(workspace.data) == hipSuccess ? status : Status::launch_failed);
}
