"""Many small tests of Triton kernels, as a library's suite has. The benchmark runs them under `mxverify run pytest`."""

import pytest
import torch
import triton
import triton.language as tl

ROWS = range(1, 129, 2)
COLUMNS = range(40, 1024, 32)


@triton.jit  # type: ignore[untyped-decorator]
def softmax(x: tl.tensor, y: tl.tensor, columns: int) -> None:
    at = tl.program_id(0) * columns + tl.arange(0, 1024)
    inside = tl.arange(0, 1024) < columns
    values = tl.load(x + at, mask=inside, other=float("-inf")).to(tl.float32)
    powers = tl.exp(values - tl.max(values))
    tl.store(y + at, powers / tl.sum(powers), mask=inside)


@triton.jit  # type: ignore[untyped-decorator]
def rms_norm(x: tl.tensor, y: tl.tensor, columns: int) -> None:
    at = tl.program_id(0) * columns + tl.arange(0, 1024)
    inside = tl.arange(0, 1024) < columns
    values = tl.load(x + at, mask=inside, other=0).to(tl.float32)
    tl.store(y + at, values * tl.rsqrt(tl.sum(values * values) / columns + 1e-6), mask=inside)


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32], ids=str)
@pytest.mark.parametrize("name", ["softmax", "rms_norm"])
def test_rows(name: str, dtype: torch.dtype, rows: int, columns: int) -> None:
    x = torch.randn(rows, columns, dtype=dtype, device="cuda")
    y = torch.empty_like(x)
    if name == "softmax":
        softmax[(rows,)](x, y, columns)
        torch.testing.assert_close(y, torch.softmax(x, 1))
    else:
        rms_norm[(rows,)](x, y, columns)
        torch.testing.assert_close(y, torch.nn.functional.rms_norm(x.float(), [columns], eps=1e-6).to(dtype))
