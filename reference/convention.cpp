#include "reference/convention.hpp"

#include "support/find_by_name.hpp"

namespace mxv::reference {
namespace {

using Scale = ScaleRule;

constexpr Convention kConventions[] = {
    {"aiter",
     {.scale = Scale::even, .huge = HugeBlocks::zeroed, .even_as_in_fp4 = true},
     "ROCm/aiter 2c6ef6e16d3d aiter.ops.triton.quant.dynamic_mxfp4_quant"},
    {"aiter_pre975",
     {.scale = Scale::even, .ties = TieRule::away, .huge = HugeBlocks::zeroed, .even_as_in_fp4 = true},
     "ROCm/aiter d59af8886f31 aiter.ops.triton.quant.dynamic_mxfp4_quant"},
    {"aiter_torch_2026_03",
     {.scale = Scale::nearest, .tiny = TinyBlocks::rounded_down},
     "ROCm/aiter 2c6ef6e16d3d aiter.ops.quant.per_1x32_f4_quant"},
    {"aiter_torch_2026_08",
     {.scale = Scale::rceil, .tiny = TinyBlocks::at_least_one},
     "ROCm/aiter e4048607a535 aiter.ops.quant.per_1x32_f4_quant"},
    {"aiter_hip_2026_03",
     {.scale = Scale::nearest, .tiny = TinyBlocks::amax_raised, .huge = HugeBlocks::nan},
     "ROCm/aiter f3be04a12a dynamic_per_group_scaled_quant_kernel"},
    {"aiter_hip_2026_08",
     {.scale = Scale::rceil, .tiny = TinyBlocks::amax_raised},
     "ROCm/aiter e4048607a535 dynamic_per_group_scaled_quant_kernel"},
    {"ocp_gfloat", {.scale = Scale::floor}, "graphcore-research/gfloat b142762de8d0 encode_block"},
    {"ocp_microxcaling_even",
     {.scale = Scale::floor, .negative_zero = NegativeZero::unless_underflow},
     "microsoft/microxcaling 7bc41952de39 _quantize_mx(round=even)"},
    {"ocp_microxcaling_nearest",
     {.scale = Scale::floor, .ties = TieRule::away, .negative_zero = NegativeZero::unless_underflow},
     "microsoft/microxcaling 7bc41952de39 _quantize_mx(round=nearest)"},
    {"torchao_floor", {.scale = Scale::floor}, "pytorch/ao 36027d82d1ad to_mx(FLOOR)"},
    {"torchao_ceil", {.scale = Scale::ceil}, "pytorch/ao 36027d82d1ad to_mx(CEIL)"},
    {"torchao_rceil", {.scale = Scale::rceil}, "pytorch/ao 36027d82d1ad to_mx(RCEIL)"},
    {"torchao_even", {.scale = Scale::even, .huge = HugeBlocks::nan}, "pytorch/ao 36027d82d1ad to_mx(EVEN)"},
    {"triton_kernels_up",
     {.scale = Scale::rceil, .tiny = TinyBlocks::at_least_one},
     "NVIDIA/TensorRT-LLM 069d75acf740 triton_kernels _downcast_to_mxfp(ROUND_UP)"},
    {"triton_kernels_down",
     {.scale = Scale::floor, .tiny = TinyBlocks::zeroed},
     "NVIDIA/TensorRT-LLM 069d75acf740 triton_kernels _downcast_to_mxfp(ROUND_DOWN)"},
    {"triton_kernels_2025_up",
     {.scale = Scale::rceil, .ties = TieRule::away, .tiny = TinyBlocks::at_least_one},
     "huggingface/kernels-community 40d4194f48b6 downcast_to_mxfp(ROUND_UP)"},
    {"triton_kernels_2025_down",
     {.scale = Scale::rfloor, .ties = TieRule::away, .tiny = TinyBlocks::zeroed},
     "huggingface/kernels-community 40d4194f48b6 downcast_to_mxfp(ROUND_DOWN)"},
    {"ggml",
     {.scale = Scale::floor, .ties = TieRule::toward_zero, .negative_zero = NegativeZero::never},
     "ggml-org/ggml d99724f2b141 quantize_row_mxfp4_ref"},
};

}  // namespace

std::span<const Convention> conventions() { return kConventions; }

const Convention& find_convention(std::string_view name) {
  return find_by_name(kConventions, name, "convention", [](const Convention& row) { return row.name; });
}

std::string_view name_of(ScaleRule rule) {
  constexpr std::array kNames{"floor", "even", "rceil", "nearest", "ceil", "rfloor"};
  return kNames.at(static_cast<std::size_t>(rule));
}

std::string_view name_of(TieRule rule) {
  constexpr std::array kNames{"even", "away", "toward zero"};
  return kNames.at(static_cast<std::size_t>(rule));
}

}  // namespace mxv::reference
