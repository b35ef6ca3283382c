// The further entry points of the variant with this file's name.
#include "kernels/gfx950/adapters/entry_point.hpp"

MXV_ENTRY_POINT int mxv_quant(const void* x, void* q, void* scale_sh, int m, int k) {
  using namespace mxv::gfx950;
  return entry_point_result(quantize(x, q, scale_sh, m, k, nullptr));
}

MXV_ENTRY_POINT int mxv_gemm_a4(const void* a_q, const void* a_scale_sh, const void* /*b_q*/, const void* b_shuffle,
                                const void* b_scale_sh, void* c, int m, int n, int k) {
  using namespace mxv::gfx950;
  return entry_point_result(gemm_a4({a_q, b_shuffle, b_scale_sh, c, m, n, k}, a_scale_sh, nullptr));
}
