"""Operands on which a GEMM of any formats has exactly one right answer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import bf16, of_type


@dataclass(frozen=True)
class Operands:
    """Row-major NumPy arrays."""

    a: NDArray[Any] | None
    """A's values, if the kernel leaves them unquantised or quantises them itself."""
    a_q: NDArray[np.uint8] | None
    """A's codes, and next its scales, in an MX format."""
    a_scale: NDArray[np.uint8] | None
    b_q: NDArray[np.uint8]
    b_scale: NDArray[np.uint8]
    bias: NDArray[Any]
    """Of the output's type. The sums are exact with it and without it."""


def exact_operands(
    m: int,
    n: int,
    k: int,
    *,
    a_format: str = "mxfp4",
    b_format: str = "mxfp4",
    output_type: str = "bf16",
    convention: str | None = None,
    wide: bool = False,
    seed: int = 0,
) -> Operands:
    """Operands whose sums are exact in float32 in any order, and which use every code.

    Give `convention` if the kernel quantises A itself. With `wide`, the scales range over most of E8M0.
    """
    values, (a_q, a_scale), (b_q, b_scale), sums = _core.exact_operands(
        f"{m}x{n}x{k}", a_format, b_format, output_type, wide, seed, convention or ""
    )
    bias = of_type(np.array(sums, np.float32), output_type)
    if a_scale.size == 0:
        a = a_q.view(ml_dtypes.bfloat16 if a_format.lower() == "bf16" else np.float16)
        return Operands(a, None, None, b_q, b_scale, bias)
    return Operands(bf16(values) if convention else None, a_q, a_scale, b_q, b_scale, bias)
