"""The steps of aiter's fused_moe that need Composable Kernel, as the model answers them. Parameters are aiter's.

Each reads its operands through their pointers, in the layouts that the real kernel expects, so a caller that passes
the wrong tensor or the wrong block size gets a wrong result here too.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .. import journal, model
from ..cuda import modes
from ..cuda.host_work import HostWork
from .operators import ActivationType, QuantType, raw_bytes, report_modelled

_TOKEN_BITS = 24


def _run(name: str, function: Callable[..., None], outputs: list[Tensor], inputs: list[Tensor | None]) -> None:
    """`function` takes the outputs, then the inputs."""
    report_modelled(name)
    reads = [tensor for tensor in inputs if tensor is not None]
    with modes.suspended():
        HostWork(f"aiter.{name}", function, [*outputs, *inputs], {}, reads, outputs).run(on_device=True)


def _require(condition: bool, name: str, what: str) -> None:
    if not condition:
        raise journal.gap(f"aiter.{name} is modelled only {what}.")


def moe_sorting_fwd(
    topk_ids: Tensor,
    topk_weights: Tensor,
    sorted_token_ids: Tensor,
    sorted_weights: Tensor,
    sorted_expert_ids: Tensor,
    num_valid_ids: Tensor,
    moe_buf: Tensor,
    num_experts: int,
    unit_size: int,
    local_expert_mask: Tensor | None = None,
    num_local_tokens: Tensor | None = None,
    dispatch_policy: int = 0,
) -> None:
    _require(local_expert_mask is None and num_local_tokens is None, "moe_sorting_fwd", "without expert parallelism")
    tokens, top_k = topk_ids.shape

    def sort(
        ids: Tensor, weights: Tensor, experts: Tensor, counts: Tensor, y: Tensor, chosen: Tensor, given: Tensor
    ) -> None:
        ids.fill_(top_k << _TOKEN_BITS | tokens)
        weights.zero_()
        experts.fill_(-1)
        done = 0
        for expert in sorted(set(chosen.flatten().tolist()) & set(range(num_experts))):
            token, slot = torch.where(chosen == expert)
            ids[done : done + len(token)] = slot << _TOKEN_BITS | token
            weights[done : done + len(token)] = given[token, slot]
            end = done + -(-len(token) // unit_size) * unit_size
            experts[done // unit_size : end // unit_size] = expert
            done = end
        counts.copy_(torch.tensor([done, tokens])[: len(counts)])
        y.zero_()

    outputs = [sorted_token_ids, sorted_weights, sorted_expert_ids, num_valid_ids, moe_buf]
    _run("moe_sorting_fwd", sort, outputs, [topk_ids, topk_weights])


def _values(codes: Tensor, scale_bytes: Tensor, rows: Tensor) -> Tensor:
    """Dequantises row-major codes, whose scales are these rows of a shuffled array."""
    offsets = model.scale_offsets(32, codes.shape[1] // 16)
    padded_blocks = model.shuffled_scale_shape(32, offsets.shape[1])[1]
    return model.dequantize(codes, scale_bytes[(rows // 32 * 32 * padded_blocks)[:, None] + offsets[rows % 32]])


@dataclass(frozen=True)
class _Product:
    """What both stages do: each block of sorted slots is multiplied by its expert."""

    name: str
    top_k: int
    block_m: int
    is_shuffled: bool
    is_first_stage: bool

    def run(self, finish: Callable[[Tensor], Tensor], out: Tensor, a: Tensor, w: Tensor, *rest: Tensor | None) -> None:
        """`rest` is the scales of `a` and `w`, then the sorted ids, experts, count and weights."""
        a_scale, w_scale, *sorting = rest
        _require(w.dtype == torch.float4_e2m1fn_x2 and w_scale is not None, self.name, "for MXFP4 weights")
        is_quantized = a.dtype == torch.float4_e2m1fn_x2 and a_scale is not None
        _require(is_quantized or a.dtype == torch.bfloat16, self.name, "for MXFP4 or bf16 activations")
        scales = [None if scale is None else raw_bytes(scale) for scale in (a_scale if is_quantized else None, w_scale)]
        operand = a.view(torch.uint8) if is_quantized else a

        def multiply(out: Tensor, *operands: Any) -> None:
            rows = out.view(-1, out.shape[-1])
            if self.is_first_stage:
                for slots, product in self._products(len(rows) // self.top_k, *operands[:8]):
                    rows[slots] = finish(product).to(out.dtype)
                return
            sums = operands[8].view_as(rows).float()
            for slots, product in self._products(len(rows), *operands[:8]):
                sums.index_add_(0, slots // self.top_k, product)
            rows.copy_(sums)

        added_to = None if self.is_first_stage else out
        _run(self.name, multiply, [out], [operand, w.view(torch.uint8), *scales, *sorting, added_to])

    def _products(self, tokens: int, *operands: Any) -> Iterator[tuple[Tensor, Tensor]]:
        a, w, a_scale, w_scale, ids, experts, count, weights = operands
        places = torch.arange(min(int(count[0]), len(ids), len(experts) * self.block_m))
        places = places[ids[places] & ((1 << _TOKEN_BITS) - 1) < tokens]
        owners = experts[places // self.block_m]
        for expert in owners.unique().tolist():
            own = places[owners == expert]
            token = (ids[own] & ((1 << _TOKEN_BITS) - 1)).long()
            slots = token * self.top_k + (ids[own] >> _TOKEN_BITS)
            rows = a.reshape(-1, a.shape[-1])[token if self.is_first_stage else slots]
            left = rows if a_scale is None else _values(rows, a_scale, own)
            codes = model.unshuffle_weights(w[expert]) if self.is_shuffled else w[expert]
            right = _values(codes, w_scale, expert * len(codes) + torch.arange(len(codes)))
            product = (left.double() @ right.double().T).float()
            yield slots, product if weights is None else product * weights[own, None]


def _gated(product: Tensor) -> Tensor:
    gate, up = product.float().chunk(2, dim=-1)
    return torch.nn.functional.silu(gate) * up


def ck_moe_stage1(
    hidden_states: Tensor,
    w1: Tensor,
    w2: Tensor,
    sorted_token_ids: Tensor,
    sorted_expert_ids: Tensor,
    num_valid_ids: Tensor,
    out: Tensor,
    topk: int,
    kernelName: str | None = None,
    w1_scale: Tensor | None = None,
    a1_scale: Tensor | None = None,
    block_m: int = 32,
    sorted_weights: Tensor | None = None,
    quant_type: int = 0,
    activation: int = 0,
    splitk: int | None = 1,
    use_non_temporal_load: bool = False,
    dst_type: str | None = None,
    is_shuffled: bool = True,
) -> None:
    is_plain = quant_type == QuantType.per_1x32 and activation == ActivationType.Silu and (splitk or 1) == 1
    _require(is_plain and sorted_weights is None, "ck_moe_stage1", "for MXFP4 and SiLU, unsplit and unweighted")
    product = _Product("ck_moe_stage1", topk, block_m, is_shuffled, is_first_stage=True)
    product.run(
        _gated, out, hidden_states, w1, a1_scale, w1_scale, sorted_token_ids, sorted_expert_ids, num_valid_ids, None
    )


def ck_moe_stage2(
    inter_states: Tensor,
    w1: Tensor,
    w2: Tensor,
    sorted_token_ids: Tensor,
    sorted_expert_ids: Tensor,
    num_valid_ids: Tensor,
    out: Tensor,
    topk: int,
    kernelName: str | None = None,
    w2_scale: Tensor | None = None,
    a2_scale: Tensor | None = None,
    block_m: int = 32,
    sorted_weights: Tensor | None = None,
    quant_type: int = 0,
    activation: int = 0,
    splitk: int = 1,
    use_non_temporal_load: bool = False,
    dst_type: str | None = None,
    is_shuffled: bool = True,
) -> None:
    _require(quant_type == QuantType.per_1x32, "ck_moe_stage2", "for MXFP4")
    sorting = (sorted_token_ids, sorted_expert_ids, num_valid_ids, sorted_weights)
    product = _Product("ck_moe_stage2", topk, block_m, is_shuffled, is_first_stage=False)
    product.run(Tensor.float, out, inter_states, w2, a2_scale, w2_scale, *sorting)


def _cktile_stage(name: str, is_first_stage: bool) -> Callable[..., Tensor]:
    def stage(
        XQ: Tensor,
        WQ: Tensor,
        Y: Tensor,
        sorted_ids: Tensor,
        sorted_expert_ids: Tensor,
        max_token_ids: Tensor,
        topk: int,
        n_padded_zeros: int | None = 0,
        k_padded_zeros: int | None = 0,
        topk_weight: Tensor | None = None,
        x_scale: Tensor | None = None,
        w_scale: Tensor | None = None,
        exp_bias: Tensor | None = None,
        activation: int | None = 0,
        block_m: int = 32,
        split_k: int | None = 1,
    ) -> Tensor:
        is_plain = activation == ActivationType.Silu and exp_bias is None and not (n_padded_zeros or k_padded_zeros)
        _require(
            is_plain and XQ.dtype == torch.bfloat16, name, "for bf16 activations and SiLU, with no bias or padding"
        )
        _require(topk_weight is None or not is_first_stage, name, "with the routing weights in the second stage")
        # With K split, the first stage leaves the activation to its caller.
        finish = _gated if (split_k or 1) == 1 else Tensor.float
        product = _Product(name, topk, block_m, True, is_first_stage)
        product.run(finish, Y, XQ, WQ, None, w_scale, sorted_ids, sorted_expert_ids, max_token_ids, topk_weight)
        return Y

    return stage


cktile_moe_gemm1 = _cktile_stage("cktile_moe_gemm1", is_first_stage=True)
cktile_moe_gemm2 = _cktile_stage("cktile_moe_gemm2", is_first_stage=False)


def silu_and_mul(out: Tensor, input: Tensor) -> None:
    def activate(out: Tensor, both: Tensor) -> None:
        out.copy_(_gated(both).view_as(out))

    _run("silu_and_mul", activate, [out], [input])


def dynamic_per_group_scaled_quant_fp4(
    out: Tensor,
    input: Tensor,
    scales: Tensor,
    group_size: int = 32,
    shuffle_scale: bool = True,
    num_rows: Tensor | None = None,
    num_rows_factor: int = 1,
) -> None:
    name = "dynamic_per_group_scaled_quant_fp4"
    _require(group_size == 32 and num_rows is None and not shuffle_scale, name, "for all rows, with row-major scales")

    def quantize(codes: Tensor, scale_bytes: Tensor, x: Tensor) -> None:
        for target, result in zip(
            (codes, scale_bytes), model.quantize(x.flatten(0, -2), "aiter_hip_2026_03"), strict=True
        ):
            target.copy_(result.view_as(target))

    _run(name, quantize, [out.view(torch.uint8), scales.view(torch.uint8)], [input])


def fused_moe(
    hidden_states: Tensor,
    w1: Tensor,
    w2: Tensor,
    topk_weight: Tensor,
    topk_ids: Tensor,
    expert_mask: Tensor | None = None,
    activation: int = ActivationType.Silu,
    quant_type: int = QuantType.No,
    doweight_stage1: bool = False,
    w1_scale: Tensor | None = None,
    w2_scale: Tensor | None = None,
    **others: Any,
) -> Tensor:
    """The whole layer, for a run without a checkout."""
    is_plain = (activation, quant_type, expert_mask, doweight_stage1) == (
        ActivationType.Silu,
        QuantType.per_1x32,
        None,
        False,
    )
    tuning = ("block_size_M", "moe_sorting_dispatch_policy")
    is_plain &= all(
        name in tuning or value is None or (isinstance(value, int) and not value) for name, value in others.items()
    )
    _require(is_plain and w1_scale is not None and w2_scale is not None, "fused_moe", "as GPU MODE's task calls it")
    is_shuffled = getattr(w1, "is_shuffled", False)

    def project(rows: Tensor, w: Tensor, scale: Tensor, expert: int) -> Tensor:
        codes = model.unshuffle_weights(w[expert]) if is_shuffled else w[expert]
        right = _values(codes, scale, expert * len(codes) + torch.arange(len(codes)))
        return (model.dequantize(*model.quantize(rows, "aiter_pre975")).double() @ right.double().T).float()

    def layer(y: Tensor, x: Tensor, ids: Tensor, weights: Tensor, *experts: Tensor) -> None:
        sums = torch.zeros(y.shape)
        for expert in sorted(set(ids.flatten().tolist())):
            token, slot = torch.where(ids == expert)
            h = _gated(project(x[token], experts[0], experts[1], expert)).bfloat16()
            sums.index_add_(0, token, project(h, experts[2], experts[3], expert) * weights[token, slot, None])
        y.copy_(sums)

    y = torch.empty_like(hidden_states)
    experts = [w1.view(torch.uint8), w1_scale, w2.view(torch.uint8), w2_scale]
    experts[1::2] = [None if scale is None else raw_bytes(scale) for scale in experts[1::2]]
    _run("fused_moe", layer, [y], [hidden_states, topk_ids, topk_weight, *experts])
    return y
