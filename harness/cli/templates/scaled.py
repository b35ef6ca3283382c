"""C[M,N] = A * B^T in Triton, for A and B in any two MX formats, row-major. It is right, and not tuned.

Check it with: mxverify check COMMAND
"""

import torch
import triton
import triton.language as tl

A_FORMAT = "mxfp4"
B_FORMAT = "mxfp4"
OUTPUT = "bf16"

DTYPES = {"bf16": torch.bfloat16, "f16": torch.float16, "f32": torch.float32}


@triton.jit
def load_codes(codes, rows, row_count, start, k, FORMAT: tl.constexpr, BLOCK_K: tl.constexpr):
    inside = rows[:, None] < row_count
    if FORMAT == "mxfp4":
        byte = start // 2 + tl.arange(0, BLOCK_K // 2)[None, :]
        return tl.load(codes + rows[:, None] * (k // 2) + byte, inside & (byte < k // 2), other=0)
    elif FORMAT == "mxfp8_e4m3" or FORMAT == "mxfp8_e5m2":
        byte = start + tl.arange(0, BLOCK_K)[None, :]
        return tl.load(codes + rows[:, None] * k + byte, inside & (byte < k), other=0)
    else:
        # Triton has no FP6, so it is widened to E4M3, which holds every value of it.
        bit = (start + tl.arange(0, BLOCK_K)[None, :]) * 6
        row = codes + rows[:, None] * (k // 4 * 3)
        low = tl.load(row + bit // 8, inside & (bit < k * 6), other=0).to(tl.int32)
        high = tl.load(row + (bit + 5) // 8, inside & (bit < k * 6), other=0).to(tl.int32)
        code = (low | high << 8) >> bit % 8
        return value_of(code, 2 if FORMAT == "mxfp6_e2m3" else 3, 6).to(tl.float8e4nv)


@triton.jit
def value_of(code, EXPONENT_BITS: tl.constexpr, BITS: tl.constexpr):
    """Puts the fields where a float has them, and then mends the bias."""
    sign = (code >> (BITS - 1) & 1) << 31
    fields = (code & ((1 << (BITS - 1)) - 1)) << (24 + EXPONENT_BITS - BITS)
    return (sign | fields).to(tl.float32, bitcast=True) * 2.0 ** (128 - (1 << (EXPONENT_BITS - 1)))


@triton.jit
def load_scales(scales, rows, row_count, start, k, BLOCK_K: tl.constexpr):
    block = start // 32 + tl.arange(0, BLOCK_K // 32)[None, :]
    inside = (rows[:, None] < row_count) & (block < k // 32)
    return tl.load(scales + rows[:, None] * (k // 32) + block, inside, other=127)


@triton.jit(do_not_specialize=["m", "n", "k"])
def gemm_tile(c, a_q, a_scale, b_q, b_scale, m, n, k, A: tl.constexpr, B: tl.constexpr, TILE: tl.constexpr):
    a_name: tl.constexpr = "e2m1" if A == "mxfp4" else "e5m2" if A == "mxfp8_e5m2" else "e4m3"
    b_name: tl.constexpr = "e2m1" if B == "mxfp4" else "e5m2" if B == "mxfp8_e5m2" else "e4m3"
    rows = tl.program_id(1).to(tl.int64) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE)
    sums = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, 128):
        a = load_codes(a_q, rows, m, start, k, A, 128)
        b = load_codes(b_q, columns, n, start, k, B, 128)
        a_scales = load_scales(a_scale, rows, m, start, k, 128)
        b_scales = load_scales(b_scale, columns, n, start, k, 128)
        sums = tl.dot_scaled(a, a_scales, a_name, b.T, b_scales, b_name, sums)
    tl.store(c + rows[:, None] * n + columns[None, :], sums, (rows[:, None] < m) & (columns[None, :] < n))


def gemm(a_q, a_scale, b_q, b_scale):
    m, n, k = a_q.shape[0], b_q.shape[0], b_scale.shape[1] * 32
    c = torch.empty((m, n), dtype=DTYPES[OUTPUT], device=a_q.device)
    grid = (triton.cdiv(n, 32), triton.cdiv(m, 32))
    gemm_tile[grid](c, a_q, a_scale, b_q, b_scale, m, n, k, A_FORMAT, B_FORMAT, 32, num_warps=1)
    return c
