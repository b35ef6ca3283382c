"""Launches aiter's hand-written FP4 GEMM code objects."""

import csv
import functools
import os
import struct
from pathlib import Path

from torch import Tensor

from .. import hip
from ..cuda import streams
from . import operators
from .kernel_choice import Kernel, ceil_div, choose

_ARGUMENT_BYTES = 384
_THREADS = 256
_K_STEP = 256


def _folder() -> Path:
    return Path(os.environ["AITER_ASM_DIR"], "gfx950/f4gemm")


def _code_objects() -> dict[Kernel, str]:
    """Entries add rows to the table, so it is read again for each call."""
    with (_folder() / "f4gemm_bf16_per1x32Fp4.csv").open() as table:
        return {
            Kernel(row["knl_name"], int(row["tile_M"]), int(row["tile_N"]), *flags): row["co_name"]
            for row in csv.DictReader(table)
            for flags in [(row["splitK"] == "1", row["bpreshuffle"] == "1")]
        }


@functools.cache
def _function(file: str, name: str) -> int:
    return hip.load_kernel((_folder() / file).read_bytes(), name)[1]


def gemm_a4w4_asm(
    A: Tensor,
    B: Tensor,
    A_scale: Tensor,
    B_scale: Tensor,
    out: Tensor,
    kernelName: str,
    bias: Tensor | None = None,
    alpha: float = 1.0,
    beta: float = 0.0,
    bpreshuffle: bool | None = True,
    log2_k_split: int | None = None,
) -> Tensor:
    operators.require_asm_types(A, out)
    m, n, k = A.shape[0], B.shape[0], A.shape[1] * 2
    files = _code_objects()
    kernel, log2_splits = choose(list(files), kernelName, m, n, log2_k_split)
    slices = 1
    if log2_splits:
        if k % (1 << log2_splits):
            raise RuntimeError(f"gemm_a4w4_asm cannot split K = {k} into {1 << log2_splits} parts")
        out.zero_()
        slices = ceil_div(k, ceil_div(k >> log2_splits, _K_STEP) * _K_STEP)

    arguments = bytearray(_ARGUMENT_BYTES)
    for offset, format_, value in (
        (0x000, "Q", out.data_ptr()),
        (0x010, "Q", 0 if bias is None else bias.data_ptr()),
        (0x020, "Q", A.data_ptr()),
        (0x030, "Q", B.data_ptr()),
        (0x040, "f", alpha),
        (0x050, "f", beta),
        (0x080, "I", out.stride(0)),
        (0x0A0, "I", A.stride(0) * 2),
        (0x0C0, "I", B.stride(0) * 2),
        (0x0E0, "I", m),
        (0x0F0, "I", n),
        (0x100, "I", k),
        (0x110, "Q", A_scale.data_ptr()),
        (0x120, "Q", B_scale.data_ptr()),
        (0x130, "I", A_scale.stride(0)),
        (0x150, "I", B_scale.stride(0)),
        (0x170, "i", log2_splits),
    ):
        struct.pack_into(format_, arguments, offset, value)
    grid = (ceil_div(n, kernel.tile_n), ceil_div(m, kernel.tile_m), slices)
    function = _function(files[kernel], kernel.name)
    hip.launch_packed(function, grid, _THREADS, streams.current_stream().cuda_stream, bytes(arguments))
    return out
