# check: gemm --multiple-of m=16,n=16,k=128 --at-most m=32,n=32,k=384
"""FP4 by FP4 in Triton."""

import torch
import triton
import triton.language as tl


@triton.jit
def product(a, a_scale, b, b_scale, c, n, k):
    rows = tl.program_id(0) * 16 + tl.arange(0, 16)[:, None]
    cols = tl.program_id(1) * 16 + tl.arange(0, 16)
    pairs = tl.arange(0, 64)
    blocks = tl.arange(0, 4)[None, :]
    sums = tl.zeros((16, 16), tl.float32)
    for step in range(k // 128):  # feeds sum
        left = tl.load(a + rows * (k // 2) + step * 64 + pairs[None, :])  # is a
        right = tl.load(b + cols[None, :] * (k // 2) + step * 64 + pairs[:, None])  # is b
        of_a = tl.load(a_scale + rows * (k // 32) + step * 4 + blocks)  # is a_scale
        of_b = tl.load(b_scale + cols[:, None] * (k // 32) + step * 4 + blocks)  # is b_scale
        sums = tl.dot_scaled(left, of_a, "e2m1", right, of_b, "e2m1", sums)  # adds
    tl.store(c + rows * n + cols[None, :], sums.to(tl.bfloat16))  # is c


def gemm(a_q: torch.Tensor, a_scale: torch.Tensor, b_q: torch.Tensor, b_scale: torch.Tensor) -> torch.Tensor:
    m, n, k = len(a_q), len(b_q), 2 * a_q.shape[1]
    c = torch.empty(m, n, dtype=torch.bfloat16, device="cuda")
    product[m // 16, n // 16](a_q, a_scale, b_q, b_scale, c, n, k)
    return c
