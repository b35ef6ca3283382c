"""aiter's choice of kernel, and a checkout that has moved on."""

import os
from pathlib import Path

import pytest

CHOICES = """
import aiter, torch
from mxverify_torch.aiter_support.kernel_choice import KERNELS, choose

for shape in ((4, 64, 0), (64, 128, 0), (4, 2880, 0), (256, 3072, 0), (64, 7168, None)):
    kernel, log2_splits = choose(KERNELS, "", *shape)
    print(f"{kernel.tile_m}x{kernel.tile_n}/{log2_splits}", end=" ")

a, b = (torch.zeros(rows, 128, dtype=torch.uint8, device="cuda").view(aiter.dtypes.fp4x2) for rows in (4, 64))
out = torch.empty(32, 64, dtype=torch.bfloat16, device="cuda")
for name in ("_ZN5aiter41f4gemm_bf16_per1x32Fp4_BpreShuffle_16x128E", ""):
    try:
        aiter.gemm_a4w4_asm(a, b, a, b, out, name, log2_k_split=0)
    except RuntimeError as error:
        print(error)
"""

NEWER = """
import aiter
from aiter.jit.core import compile_ops

@compile_ops("module_that_is_new")
def new_operator(size: int) -> int: ...

print("imported", aiter.QuantType.per_1x32.value)
new_operator(1)
"""


def test_modelled_gemm_follows_aiters_choice_of_kernel(run):
    """The choices are those of aiter's own function, compiled with libstdc++."""
    outcome = run("python", "-c", CHOICES)
    assert outcome.stdout.startswith("256x256/0 192x256/0 192x128/0 192x128/0 256x256/3 ")
    assert "not find kernel" in outcome.stdout
    assert outcome.exit_code == 3 and "wrong unless 256 divides N" in outcome.report["unchecked_reasons"][0]


def test_operator_that_cannot_be_built_fails_only_its_call(run):
    if not (checkout := os.environ.get("MXVERIFY_AITER_DIR")):
        pytest.skip("MXVERIFY_AITER_DIR names no checkout of ROCm/aiter")
    outcome = run("--aiter", Path(checkout), "python", "-c", NEWER)
    assert (outcome.exit_code, outcome.stdout) == (3, "imported 3\n")
    assert "module_that_is_new" in outcome.report["unchecked_reasons"][0]
