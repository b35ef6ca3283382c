"""Naming the cause of a difference."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _core
from ._arrays import Array, as_elements, as_values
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
    """Finds how `actual` was made from the row-major `expected`. Their elements have one size."""
    (plain, size), (shuffled, actual_size) = as_elements(expected, "expected"), as_elements(actual, "actual")
    if size != actual_size:
        raise _core.InputError(f"expected has elements of {size} bytes, but actual has elements of {actual_size}")
    return Diagnosis(*_core.diagnose_layout(plain, math.prod(expected.shape[:-2]), shuffled, list(actual.shape), size))


def diagnose_quant(
    x: Array,
    data: Array,
    scale: Array,
    *,
    convention: str = "aiter",
    scale_layout: str = "row_major",
    weight_layout: str = "row_major",
    format: str | None = None,
) -> Diagnosis:
    """Finds the quantiser that turned `x` into `data` and `scale`. The keywords say what was expected."""
    values = as_values(x, "x")
    output = stored((data, scale), x.shape[-1], format, (weight_layout, scale_layout), "x", check_scales=False)
    return Diagnosis(*_core.diagnose_quant(values, output, convention))


def diagnose_gemm(
    c: Array,
    a: Array,
    b_q: Array,
    b_scale: Array,
    *,
    weight_only: bool = False,
    activation: str = "",
    **form: Unpack[Form],
) -> Diagnosis:
    """Finds what a kernel did to get `c`.

    With `weight_only`, A is meant to stay unquantised. With an `activation`, `c` is activation(gate) * up.
    """
    output = as_values(c, "c")
    return Diagnosis(*describe(a, b_q, b_scale, form, output[1]).diagnose(output, weight_only, activation))
