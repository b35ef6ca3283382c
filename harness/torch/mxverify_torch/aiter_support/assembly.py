"""Launches aiter's hand-written FP4 GEMM code objects."""

import csv
import functools
import os
import struct
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from .. import hip
from ..cuda import streams
from . import operators

_ARGUMENT_BYTES = 384
_THREADS = 256
_K_STEP = 256


@dataclass(frozen=True)
class _Kernel:
    tile_m: int
    tile_n: int
    can_split: bool
    function: int


@functools.cache
def _kernel(name: str) -> _Kernel:
    folder = Path(os.environ["AITER_ASM_DIR"], "gfx950")
    with (folder / "f4gemm/f4gemm_bf16_per1x32Fp4.csv").open() as table:
        row = next((row for row in csv.DictReader(table) if row["knl_name"] == name), None)
    if row is None:
        raise RuntimeError(f"gemm_a4w4_asm has no kernel {name}")
    _, function = hip.load_kernel((folder / "f4gemm" / row["co_name"]).read_bytes(), name)
    return _Kernel(int(row["tile_M"]), int(row["tile_N"]), row["splitK"] == "1", function)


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
    name, log2_splits = operators.choose_asm_kernel(kernelName, log2_k_split)
    kernel = _kernel(name)
    slices = 1
    if kernel.can_split and log2_splits:
        if k % (1 << log2_splits):
            raise RuntimeError(f"gemm_a4w4_asm cannot split K = {k} into {1 << log2_splits} parts")
        out.zero_()
        slices = _ceil_div(k, _ceil_div(k >> log2_splits, _K_STEP) * _K_STEP)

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
        (0x170, "i", log2_splits if kernel.can_split else 0),
    ):
        struct.pack_into(format_, arguments, offset, value)
    grid = (_ceil_div(n, kernel.tile_n), _ceil_div(m, kernel.tile_m), slices)
    hip.launch_packed(kernel.function, grid, _THREADS, streams.current_stream().cuda_stream, bytes(arguments))
    return out


def _ceil_div(a: int, b: int) -> int:
    return -(-a // b)
