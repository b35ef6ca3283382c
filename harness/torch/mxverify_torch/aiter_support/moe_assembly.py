"""Launches aiter's hand-written MXFP4 code objects for the whole MoE layer."""

import csv
import functools
import os
import struct
from pathlib import Path

import torch
from torch import Tensor

from .. import hip, journal, model
from ..cuda import streams
from .kernel_choice import ceil_div
from .operators import ActivationType

_THREADS = 256
#: Each argument starts 16 bytes of its own.
_POINTER, _NUMBER = "Q8x", "I12x"


@functools.cache
def _function(file: Path, name: str) -> int:
    return hip.load_kernel(file.read_bytes(), name)[1]


def _choose(rows: list[dict[str, str]], name: str, inter: int, tiles: int) -> dict[str, str]:
    """The kernel that takes the fewest rounds of the compute units, and then leaves the fewest idle."""
    skips = "0" if os.environ.get("AITER_ENABLE_VSKIP") == "0" else "1"
    best, best_cost = None, (1 << 32, 0)
    for index in model.hash_map_order(["gfx950" + row["knl_name"] for row in rows]):
        row = rows[index]
        if name and row["knl_name"] == name:
            return row
        if name or row["vskip"] != skips or row["smf"] != "0" or inter % int(row["subGU_n"]):
            continue
        workgroups = inter // int(row["subGU_n"]) * tiles
        cost = (ceil_div(workgroups, hip.COMPUTE_UNITS), -workgroups % hip.COMPUTE_UNITS)
        if cost < best_cost or (cost == best_cost and row["ps"] == "1"):
            best, best_cost = row, cost
    if best is None:
        raise RuntimeError(f"fmoe_g1u1 has no kernel {name or f'for inter_dim {inter}'}")
    return best


def fmoe_g1u1(
    out: Tensor,
    input: Tensor,
    gate: Tensor,
    down: Tensor,
    sorted_token_ids: Tensor,
    sorted_weights: Tensor,
    sorted_expert_ids: Tensor,
    num_valid_ids: Tensor,
    topk: int,
    input_scale: Tensor,
    fc1_scale: Tensor,
    fc2_scale: Tensor,
    kernelName: str,
    fc2_smooth_scale: Tensor | None = None,
    activation: int = ActivationType.Silu,
) -> None:
    if {input.dtype, gate.dtype} != {torch.float4_e2m1fn_x2} or activation not in (
        ActivationType.Silu,
        ActivationType.Gelu,
    ):
        raise journal.gap("aiter.fmoe_g1u1 is launched only for MXFP4, with SiLU or GELU.")
    kind = ActivationType(activation).name.lower()
    folder = Path(os.environ["AITER_ASM_DIR"], "gfx950/fmoe", kind)
    output_type = "bf16" if out.dtype == torch.bfloat16 else "fp16"
    with (folder / f"fmoe_{output_type}_pertokenMXfp4_g1u1_{kind}.csv").open() as table:
        rows = list(csv.DictReader(table))
    experts, hidden, inter, tiles = len(gate), down.shape[1], 2 * down.shape[2], len(sorted_expert_ids)
    kernel = _choose(rows, kernelName, inter, tiles)
    parts = ceil_div(inter, int(kernel["subGU_n"]))
    resident = int(kernel["tg_num_perCU"]) * hip.COMPUTE_UNITS if kernel["ps"] == "1" else 0

    tensors = (out, input, gate, num_valid_ids, down, input_scale, fc1_scale, fc2_scale, fc2_smooth_scale)
    pointers = [
        0 if tensor is None else tensor.data_ptr()
        for tensor in (*tensors, sorted_token_ids, sorted_weights, sorted_expert_ids)
    ]
    row_bytes = (input.stride(0), hidden // 2, inter // 2, 2 * hidden)
    expert_bytes = (
        gate.shape[1] * hidden // 2,
        hidden * inter // 2,
        fc1_scale.stride(0),
        fc2_scale.stride(0),
        4 * inter,
    )
    numbers = (hidden, inter, len(out), experts, *row_bytes, *expert_bytes, topk, resident // parts * parts, parts)
    arguments = struct.pack("<" + _POINTER * len(pointers) + _NUMBER * len(numbers), *pointers, *numbers)
    grid = (resident, 1, 1) if resident >= parts else (parts, tiles, 1)
    function = _function(folder / kernel["co_name"], kernel["knl_name"])
    hip.launch_packed(function, grid, _THREADS, streams.current_stream().cuda_stream, arguments)
