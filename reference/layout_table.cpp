#include <fmt/core.h>

#include "reference/layout.hpp"
#include "support/find_by_name.hpp"

namespace mxv::reference {
namespace {

using Factors = std::vector<std::size_t>;

Axis padded_to(std::size_t multiple, Factors factors) { return {std::move(factors), multiple, true}; }
Axis multiple_of(std::size_t multiple, Factors factors) { return {std::move(factors), multiple, false}; }

std::vector<Layout> make_layouts() {
  using enum LayoutRole;
  using enum StoredShape;
  constexpr std::nullopt_t kNone = std::nullopt;
  // Splitting the rows as (2, rest, 16) sets the gate half apart from the up half.
  // clang-format off
  return {
    {"row_major", any, {}, {}, {0, 1}, kNone, matrix, "no shuffle and no padding"},
    {"aiter_e8m0_shuffle", scale, padded_to(256, {kRest, 2, 16}), padded_to(8, {kRest, 2, 4}),
     {0, 3, 5, 2, 4, 1}, kNone, matrix, "ROCm/aiter 2c6ef6e16d3d e8m0_shuffle"},
    {"aiter_a16w4_scale", scale, multiple_of(32, {kRest, 2, 16}), multiple_of(8, {kRest, 2, 4}),
     {0, 3, 5, 2, 4, 1}, kNone, stacked_matrix, "ROCm/aiter 2c6ef6e16d3d shuffle_scale_a16w4(gate_up=False)"},
    {"aiter_a16w4_scale_gate_up", scale, multiple_of(32, {2, kRest, 16}), multiple_of(8, {kRest, 2, 4}),
     {1, 3, 5, 2, 4, 0}, kNone, stacked_matrix, "ROCm/aiter 2c6ef6e16d3d shuffle_scale_a16w4(gate_up=True)"},
    {"aiter_a16w4_scale_padded", scale, multiple_of(32, {kRest, 2, 16}), padded_to(8, {kRest, 2, 4}),
     {0, 3, 5, 2, 4, 1}, 127, stacked_matrix, "ROCm/aiter e4048607a535 shuffle_scale_a16w4(gate_up=False)"},
    {"aiter_a16w4_scale_gate_up_padded", scale, multiple_of(32, {2, kRest, 16}), padded_to(8, {kRest, 2, 4}),
     {1, 3, 5, 2, 4, 0}, 127, stacked_matrix, "ROCm/aiter e4048607a535 shuffle_scale_a16w4(gate_up=True)"},
    {"triton_cdna4_mfma16", scale, multiple_of(32, {kRest, 2, 16}), multiple_of(8, {kRest, 2, 4}),
     {0, 3, 5, 2, 4, 1}, kNone, bands, "triton-lang/triton d1de12c48613 shuffle_scales_cdna4(mfma_nonkdim=16)"},
    {"triton_cdna4_mfma32", scale, multiple_of(32, {kRest, 32}), multiple_of(8, {kRest, 4, 2}),
     {0, 2, 4, 1, 3}, kNone, bands, "triton-lang/triton d1de12c48613 shuffle_scales_cdna4(mfma_nonkdim=32)"},
    {"triton_kernels_cdna4", scale, padded_to(32, {kRest, 2, 16}), padded_to(8, {kRest, 2, 4}),
     {0, 3, 5, 2, 4, 1}, 0, batched_bands, "triton-lang/triton 573496e89ded CDNA4MXScaleLayout"},
    {"nvidia_blocked", scale, padded_to(128, {kRest, 4, 32}), padded_to(4, {kRest, 4}),
     {0, 3, 2, 1, 4}, 0, flat, "pytorch/ao 36027d82d1ad to_blocked"},
    {"triton_kernels_blackwell", scale, padded_to(128, {kRest, 4, 32}), padded_to(8, {kRest, 4}),
     {0, 3, 2, 1, 4}, 0, tiles, "huggingface/kernels-community 40d4194f48b6 BlackwellMXScaleLayout"},
    {"triton_kernels_hopper_w4", scale, padded_to(128, {kRest, 2, 4, 2, 8}), padded_to(2, {kRest, 2}),
     {0, 2, 5, 1, 4, 6, 3}, 0, bands, "huggingface/kernels-community 40d4194f48b6 HopperMXScaleLayout(num_warps=4)"},
    {"triton_kernels_hopper_w8", scale, padded_to(256, {kRest, 2, 8, 2, 8}), padded_to(2, {kRest, 2}),
     {0, 2, 5, 1, 4, 6, 3}, 0, bands, "huggingface/kernels-community 40d4194f48b6 HopperMXScaleLayout(num_warps=8)"},
    {"aiter_gfx1250_n32k4", scale, multiple_of(32, {kRest, 32}), multiple_of(4, {kRest, 4}),
     {0, 2, 1, 3}, kNone, bands, "ROCm/aiter e4048607a535 shuffle_scale_n32k4, shuffle_scale_f4"},
    {"aiter_gfx1250_n32k4_gate_up", scale, multiple_of(32, {2, kRest, 16}), multiple_of(4, {kRest, 4}),
     {1, 3, 2, 0, 4}, kNone, bands, "ROCm/aiter e4048607a535 shuffle_scale_n32k4(is_guinterleave=True, gate_up=True)"},
    {"aiter_gfx1250_n16k4", scale, multiple_of(16, {kRest, 16}), multiple_of(4, {kRest, 4}),
     {0, 2, 1, 3}, kNone, half_bands, "ROCm/aiter e4048607a535 shuffle_scale_gemm(arch=gfx1250)"},
    {"aiter_gfx1250_n32k8", scale, multiple_of(32, {kRest, 32}), multiple_of(8, {kRest, 8}),
     {0, 2, 1, 3}, kNone, bands, "ROCm/aiter e4048607a535 shuffle_scale_moe(arch=gfx1250), on the transposed scales"},
    {"aiter_weight_16x16", weight, multiple_of(16, {kRest, 16}), multiple_of(32, {kRest, 16}),
     {0, 2, 1, 3}, kNone, matrix, "ROCm/aiter 2c6ef6e16d3d shuffle_weight(layout=(16, 16))"},
    {"aiter_weight_32x16", weight, multiple_of(32, {kRest, 32}), multiple_of(32, {kRest, 16}),
     {0, 2, 1, 3}, kNone, matrix, "ROCm/aiter 2c6ef6e16d3d shuffle_weight(layout=(32, 16))"},
    {"aiter_weight_32x32", weight, multiple_of(32, {kRest, 32}), multiple_of(64, {kRest, 16}),
     {0, 2, 1, 3}, kNone, matrix, "ROCm/aiter 2c6ef6e16d3d shuffle_weight(layout=(32, 32))"},
    {"aiter_a16w4_weight", weight, multiple_of(16, {kRest, 16}), multiple_of(64, {kRest, 16}),
     {0, 2, 1, 3}, kNone, matrix, "ROCm/aiter 2c6ef6e16d3d shuffle_weight_a16w4(NLane=16, gate_up=False)"},
    {"aiter_a16w4_weight_gate_up", weight, multiple_of(32, {2, kRest, 16}), multiple_of(64, {kRest, 16}),
     {1, 0, 3, 2, 4}, kNone, matrix, "ROCm/aiter 2c6ef6e16d3d shuffle_weight_a16w4(NLane=16, gate_up=True)"},
    {"aiter_gfx1250_weight_gate_up", weight, multiple_of(16, {2, kRest, 8}), multiple_of(32, {kRest, 16}),
     {1, 3, 2, 0, 4}, kNone, matrix, "ROCm/aiter e4048607a535 moe_shuffle_weight(is_guinterleave=True, gate_up=True)"},
  };
  // clang-format on
}

}  // namespace

std::span<const Layout> layouts() {
  static const std::vector<Layout> table = make_layouts();
  return table;
}

const Layout& find_layout(std::string_view name, LayoutRole role) {
  const Layout& layout =
      find_by_name(layouts(), name, "layout", [](const Layout& row) { return std::string_view(row.name); });
  if (role != LayoutRole::any && layout.role != LayoutRole::any && layout.role != role) {
    throw InputError(fmt::format("{} is a layout of {}", name,
                                 role == LayoutRole::scale ? "weights, not of scales" : "scales, not of weights"));
  }
  return layout;
}

}  // namespace mxv::reference
