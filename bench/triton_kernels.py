"""Compiles the benchmark's Triton kernels for gfx950, into the folder that is named.

NAME.co is the code object, and NAME.lds the bytes of LDS that a launch must ask for.
"""

import sys
from pathlib import Path
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit  # type: ignore[untyped-decorator]
def gemm(
    a: tl.tensor, a_scale: tl.tensor, b: tl.tensor, b_scale: tl.tensor, c: tl.tensor, m: int, n: int, k: int
) -> None:
    """MXFP4 by MXFP4, in tiles of 64x128x256."""
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)
    cols = tl.program_id(1) * 128 + tl.arange(0, 128)
    pairs, blocks = tl.arange(0, 128), tl.arange(0, 8)
    row_bytes = tl.multiple_of(k // 2, 16)
    a += (rows % m)[:, None] * row_bytes + pairs[None, :]
    b += cols[None, :] * row_bytes + pairs[:, None]
    a_scale += (rows % m)[:, None] * (k // 32) + blocks[None, :]
    b_scale += cols[:, None] * (k // 32) + blocks[None, :]
    total = tl.zeros((64, 128), tl.float32)
    for _ in range(k // 256):
        total = tl.dot_scaled(tl.load(a), tl.load(a_scale), "e2m1", tl.load(b), tl.load(b_scale), "e2m1", total)
        a += 128
        b += 128
        a_scale += 8
        b_scale += 8
    tl.store(c + rows[:, None] * n + cols[None, :], total.to(tl.bfloat16), mask=rows[:, None] < m)


@triton.jit  # type: ignore[untyped-decorator]
def bf16_gemm(a: tl.tensor, b: tl.tensor, c: tl.tensor, n: int, k: int) -> None:
    """In whole tiles of 64x128x64."""
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)
    cols = tl.program_id(1) * 128 + tl.arange(0, 128)
    a += rows[:, None] * k + tl.arange(0, 64)[None, :]
    b += cols[None, :] * k + tl.arange(0, 64)[:, None]
    total = tl.zeros((64, 128), tl.float32)
    for step in range(0, k, 64):
        total = tl.dot(tl.load(a + step), tl.load(b + step), total)
    tl.store(c + rows[:, None] * n + cols[None, :], total.to(tl.bfloat16))


@triton.jit  # type: ignore[untyped-decorator]
def gated_silu(gate: tl.tensor, up: tl.tensor, out: tl.tensor, count: int) -> None:
    """The activation between the two halves of an MLP."""
    at = tl.program_id(0) * 2048 + tl.arange(0, 2048)
    x = tl.load(gate + at, mask=at < count).to(tl.float32)
    y = tl.load(up + at, mask=at < count).to(tl.float32)
    tl.store(out + at, (x * tl.sigmoid(x) * y).to(tl.bfloat16), mask=at < count)


@triton.jit  # type: ignore[untyped-decorator]
def add(first: tl.tensor, second: tl.tensor, out: tl.tensor, count: int) -> None:
    """Little but loads and stores."""
    at = tl.program_id(0) * 2048 + tl.arange(0, 2048)
    tl.store(out + at, tl.load(first + at, mask=at < count) + tl.load(second + at, mask=at < count), mask=at < count)


def save(kernel: Any, types: list[str], folder: Path) -> None:
    # The JIT would note the same of these arguments.
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(len(types))}
    source = triton.compiler.ASTSource(kernel, dict(zip(kernel.arg_names, types, strict=True)), attrs=aligned)
    compiled = triton.compile(source, GPUTarget("hip", "gfx950", 64), {"num_warps": 4})
    (folder / f"{kernel.__name__}.co").write_bytes(compiled.asm["hsaco"])
    (folder / f"{kernel.__name__}.lds").write_text(str(compiled.metadata.shared))


if __name__ == "__main__":
    save(gemm, ["*u8"] * 4 + ["*bf16"] + ["i32"] * 3, Path(sys.argv[1]))
    save(bf16_gemm, ["*bf16"] * 3 + ["i32"] * 2, Path(sys.argv[1]))
    for elementwise in (gated_silu, add):
        save(elementwise, ["*bf16"] * 3 + ["i32"], Path(sys.argv[1]))
