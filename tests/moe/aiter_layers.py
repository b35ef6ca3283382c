"""aiter's MXFP4 kernels, each put together as a whole MoE layer for `mxverify check aiter_layers.py::NAME`."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def triton_fused(
    x: Tensor, w13_q: Tensor, w13_scale: Tensor, w2_q: Tensor, w2_scale: Tensor, topk_ids: Tensor, topk_weights: Tensor
) -> Tensor:
    """moe_op_mxfp4, with SiLU fused into the first product."""
    import triton.language as tl
    from aiter.ops.triton.moe.moe_op_mxfp4 import fused_moe_mxfp4
    from aiter.ops.triton.moe.moe_op_mxfp4_silu_fused import fused_moe_mxfp4_silu
    from aiter.ops.triton.quant import dynamic_mxfp4_quant

    (m, top_k), tile = topk_ids.shape, 32
    config = {"BLOCK_SIZE_M": tile, "BLOCK_SIZE_N": 64, "BLOCK_SIZE_K": 128, "GROUP_SIZE_M": 1, "num_warps": 2}
    order: list[int] = []
    owners: list[int] = []
    ids = topk_ids.flatten().tolist()
    for expert in sorted(set(ids)):
        order += [slot for slot, each in enumerate(ids) if each == expert]
        order += [len(ids)] * (-len(order) % tile)
        owners += [expert] * (len(order) // tile - len(owners))
    sorting = [torch.tensor(each, dtype=torch.int32, device="cuda") for each in (order, owners, [len(order)])]
    ones = torch.ones(len(w13_q), device="cuda")

    def stage(kernel: Callable[..., None], a: Tensor, w: Tensor, scale: Tensor, out: Tensor, last: bool) -> Tensor:
        codes, scales = dynamic_mxfp4_quant(a)
        options = (last, 1 if last else top_k, False, False, config, tl.bfloat16)
        routing = [each.view(-1, 1) if last else each for each in (topk_weights, topk_ids)]
        kernel(codes, w, out, ones, ones, scales, scale, *routing, *sorting, *options)
        return out

    h = stage(fused_moe_mxfp4_silu, x, w13_q, w13_scale, x.new_empty(m * top_k, w13_q.shape[1] // 2), last=False)
    return stage(fused_moe_mxfp4, h, w2_q, w2_scale, x.new_empty(m, top_k, x.shape[1]), last=True).sum(1)


def _gpt_oss(gemm: Callable[..., Tensor], quantize: Callable[[Tensor], Any], x: Tensor, *rest: Tensor) -> Tensor:
    from aiter.ops.triton.moe.moe_routing.routing import RoutingData, compute_expt_data_torch

    w13, w13_scale, w13_bias, w2, w2_scale, w2_bias, ids, weights = rest
    experts, tile = len(w13), 16
    gather = ids.flatten().argsort(stable=True)
    counts = ids.flatten().bincount(minlength=experts).int()
    tiles = compute_expt_data_torch(counts.cpu(), experts, ids.numel(), tile)
    vars(tiles).update({name: tensor.cuda() for name, tensor in vars(tiles).items()})
    routing = RoutingData(tile, weights.flatten()[gather], counts, experts, ids.shape[1], tiles)

    def stage(a: Tensor, w: Tensor, scale: Tensor, bias: Tensor, **options: Any) -> Tensor:
        codes, scales = quantize(a)
        return gemm(codes, w.mT, scales, scale.mT, bias=bias, routing_data=routing, **options)

    h = stage(x, w13, w13_scale, w13_bias, gather_indx=gather.int(), apply_swiglu=True, alpha=1.702, limit=7.0)
    return stage(h, w2, w2_scale, w2_bias, scatter_indx=gather.argsort().int(), gammas=routing.gate_scal)


def triton_a4w4(
    x: Tensor,
    w13_q: Tensor,
    w13_scale: Tensor,
    w13_bias: Tensor,
    w2_q: Tensor,
    w2_scale: Tensor,
    w2_bias: Tensor,
    topk_ids: Tensor,
    topk_weights: Tensor,
) -> Tensor:
    from aiter.ops.triton.moe.moe_op_gemm_a4w4 import moe_gemm_a4w4, mxfp4_quant

    experts = (w13_q, w13_scale, w13_bias, w2_q, w2_scale, w2_bias)
    return _gpt_oss(moe_gemm_a4w4, mxfp4_quant, x, *experts, topk_ids, topk_weights)


def triton_a8w4(
    x: Tensor,
    w13_q: Tensor,
    w13_scale: Tensor,
    w13_bias: Tensor,
    w2_q: Tensor,
    w2_scale: Tensor,
    w2_bias: Tensor,
    topk_ids: Tensor,
    topk_weights: Tensor,
) -> Tensor:
    from aiter.ops.triton.moe.moe_op_gemm_a8w4 import moe_gemm_a8w4
    from aiter.ops.triton.moe.quant_moe import downcast_to_mxfp

    experts = (w13_q, w13_scale, w13_bias, w2_q, w2_scale, w2_bias)
    return _gpt_oss(
        moe_gemm_a8w4, lambda a: downcast_to_mxfp(a, torch.float8_e4m3fn, axis=-1), x, *experts, topk_ids, topk_weights
    )


def assembly(
    x: Tensor,
    w13_shuffle: Tensor,
    w13_scale_sh: Tensor,
    w2_shuffle: Tensor,
    w2_scale_sh: Tensor,
    topk_ids: Tensor,
    topk_weights: Tensor,
) -> Tensor:
    """The code objects of hsa/gfx950/fmoe, which run the whole layer in one launch."""
    import aiter
    from aiter.fused_moe import moe_sorting
    from aiter.ops.triton.quant import dynamic_mxfp4_quant
    from aiter.utility.fp4_utils import moe_mxfp4_sort

    experts, fp4 = len(w13_shuffle), torch.float4_e2m1fn_x2
    ids, weights, owners, count, y = moe_sorting(topk_ids, topk_weights, experts, x.shape[1], x.dtype)
    codes, scales = dynamic_mxfp4_quant(x)
    operands = (codes.view(fp4), w13_shuffle.view(fp4), w2_shuffle.view(fp4))
    all_scales = (
        moe_mxfp4_sort(scales, ids, count, len(x)),
        w13_scale_sh.view(experts, -1),
        w2_scale_sh.view(experts, -1),
    )
    aiter.fmoe_g1u1(y, *operands, ids, weights, owners, count, topk_ids.shape[1], *all_scales, "")
    result: Tensor = y
    return result
