"""Naming the cause of a difference."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _core
from ._arrays import Array, as_bf16_bits, as_bytes, as_values
from ._gemm import Form, describe, stored

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Diagnosis:
    """It is true if the data is as expected, and prints as `mxverify diagnose` does."""

    as_expected: bool
    cause: str | None
    """The likeliest cause of a difference, if one reproduces all the data."""
    matches: list[str]
    """Every name that does."""
    text: str

    def __bool__(self) -> bool:
        return self.as_expected

    def __str__(self) -> str:
        return self.text


def diagnose_layout(expected: Array, actual: Array) -> Diagnosis:
    """Finds how the bytes `actual` were made from the row-major `expected`."""
    plain, shuffled = as_bytes(expected, "expected"), as_bytes(actual, "actual")
    return Diagnosis(*_core.diagnose_layout(plain, math.prod(expected.shape[:-2]), shuffled, list(actual.shape)))


def diagnose_quant(
    x: Array,
    data: Array,
    scale: Array,
    *,
    convention: str = "aiter",
    scale_layout: str = "row_major",
    weight_layout: str = "row_major",
) -> Diagnosis:
    """Finds the quantiser that turned `x` into `data` and `scale`. The keywords say what was expected."""
    values = as_values(x, "x")
    output = stored(data, scale, x.shape[-1], weight_layout, scale_layout, "x", check_scales=False)
    return Diagnosis(*_core.diagnose_quant(values, output, convention))


def diagnose_gemm(
    c: Array, a: Array, b_q: Array, b_scale: Array, *, weight_only: bool = False, **form: Unpack[Form]
) -> Diagnosis:
    """Finds what a kernel did to get `c`. With `weight_only`, A is meant to stay unquantised."""
    return Diagnosis(*describe(a, b_q, b_scale, form).diagnose(as_bf16_bits(c, "c"), weight_only))
