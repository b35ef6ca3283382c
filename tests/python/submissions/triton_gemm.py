"""A right entry: aiter quantises A, and a Triton kernel multiplies. Tests derive faulty ones from it."""

import torch
import triton
import triton.language as tl
from aiter.ops.triton.quant import dynamic_mxfp4_quant
from task import input_t, output_t


@triton.jit
def gemm(a, a_scale, b, b_scale, c, m, n, k, TILE_N: tl.constexpr):
    rows = tl.program_id(0) * 32 + tl.arange(0, 32)
    cols = tl.program_id(1) * TILE_N + tl.arange(0, TILE_N)
    total = tl.zeros((32, TILE_N), tl.float32)
    for step in range(k // 64):
        pairs = step * 32 + tl.arange(0, 32)
        blocks = step * 2 + tl.arange(0, 2)
        a_tile = tl.load(a + (rows % m)[:, None] * (k // 2) + pairs[None, :])
        b_tile = tl.load(b + cols[None, :] * (k // 2) + pairs[:, None])
        a_scales = tl.load(a_scale + (rows % m)[:, None] * (k // 32) + blocks[None, :])
        b_scales = tl.load(b_scale + cols[:, None] * (k // 32) + blocks[None, :])
        total = tl.dot_scaled(a_tile, a_scales, "e2m1", b_tile, b_scales, "e2m1", total)
    tl.store(c + rows[:, None] * n + cols[None, :], total.to(tl.bfloat16), mask=rows[:, None] < m)


def unshuffled(scale, n, k):
    rows, cols = scale.shape
    tiles = scale.view(torch.uint8).view(rows // 32, cols // 8, 4, 16, 2, 2)
    return tiles.permute(0, 5, 3, 1, 4, 2).reshape(rows, cols)[:n, : k // 32].contiguous()


def multiply(a, b_q, b_scale):
    (m, k), n = a.shape, len(b_q)
    a_q, a_scale = dynamic_mxfp4_quant(a)
    c = torch.empty((m, n), dtype=torch.bfloat16, device="cuda")
    grid = lambda config: (triton.cdiv(m, 32), n // config["TILE_N"])  # noqa: E731
    gemm[grid](a_q, a_scale.contiguous(), b_q.view(torch.uint8), b_scale, c, m, n, k, TILE_N=32)
    return c


def custom_kernel(data: input_t) -> output_t:
    a, b, b_q, _, b_scale_sh = data
    return multiply(a, b_q, unshuffled(b_scale_sh, *b.shape))
