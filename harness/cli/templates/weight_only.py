"""C[M,N] = A * B^T in Triton, for a 16-bit A and a B in any MX format, row-major. It is right, and not tuned.

Check it with: mxverify check COMMAND
"""

import torch
import triton
import triton.language as tl

B_FORMAT = "mxfp4"
OUTPUT = "bf16"

# The bits of an element's exponent, and all its bits.
WIDTHS = {"mxfp4": (2, 4), "mxfp6_e2m3": (2, 6), "mxfp6_e3m2": (3, 6), "mxfp8_e4m3": (4, 8), "mxfp8_e5m2": (5, 8)}
DTYPES = {"bf16": torch.bfloat16, "f16": torch.float16, "f32": torch.float32}


@triton.jit
def value_of(code, EXPONENT_BITS: tl.constexpr, BITS: tl.constexpr):
    """Puts the fields where a float has them, and then mends the bias."""
    sign = (code >> (BITS - 1) & 1) << 31
    fields = (code & ((1 << (BITS - 1)) - 1)) << (24 + EXPONENT_BITS - BITS)
    return (sign | fields).to(tl.float32, bitcast=True) * 2.0 ** (128 - (1 << (EXPONENT_BITS - 1)))


@triton.jit(do_not_specialize=["m", "n", "k"])
def gemm_tile(c, a, b_q, b_scale, m, n, k, EXPONENT_BITS: tl.constexpr, BITS: tl.constexpr, TILE: tl.constexpr):
    rows = tl.program_id(1).to(tl.int64) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE)[None, :]
    sums = tl.zeros((TILE, TILE), tl.float32)
    for block in range(k // 32):
        along = block * 32 + tl.arange(0, 32)
        from_a = tl.load(a + rows * k + along[None, :], rows < m, other=0)
        # A code of six bits may lie in two bytes.
        bit = (columns * k + along[:, None]) * BITS
        low = tl.load(b_q + bit // 8, columns < n, other=0).to(tl.int32)
        high = tl.load(b_q + (bit + BITS - 1) // 8, columns < n, other=0).to(tl.int32)
        from_b = value_of((low | high << 8) >> (bit % 8).to(tl.int32), EXPONENT_BITS, BITS)
        # The scale comes after the product, since a scaled weight may not fit f16.
        scale = tl.load(b_scale + columns * (k // 32) + block, columns < n, other=127).to(tl.int32)
        power = tl.maximum(scale << 23, 1 << 22).to(tl.float32, bitcast=True)
        sums += tl.dot(from_a, from_b.to(from_a.dtype)) * power
    tl.store(c + rows * n + columns, sums, (rows < m) & (columns < n))


def gemm(a, b_q, b_scale):
    (m, k), n = a.shape, b_q.shape[0]
    c = torch.empty((m, n), dtype=DTYPES[OUTPUT], device=a.device)
    grid = (triton.cdiv(n, 32), triton.cdiv(m, 32))
    gemm_tile[grid](c, a, b_q, b_scale, m, n, k, *WIDTHS[B_FORMAT], 32, num_warps=1)
    return c
