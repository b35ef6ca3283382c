"""The inputs that `mxverify check` uses, generated or from golden files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import bf16


@dataclass(frozen=True, eq=False)
class Problem:
    """Every input that a kernel may be given. Names that end in `_sh` or `_shuffle` are in the problem's layouts."""

    values: str
    seed: int
    convention: str
    scale_layout: str
    weight_layout: str
    a: NDArray[Any]
    a_q: NDArray[np.uint8]
    a_scale: NDArray[np.uint8]
    b_q: NDArray[np.uint8]
    b_scale: NDArray[np.uint8]
    a_scale_sh: NDArray[np.uint8]
    b_shuffle: NDArray[np.uint8]
    b_scale_sh: NDArray[np.uint8]


def _problem(fields: _core.ProblemFields) -> Problem:
    recipe, a, a_q, b_q, shuffled = fields
    return Problem(*recipe, bf16(a), *a_q, *b_q, *shuffled)


def generate_problem(
    m: int,
    n: int,
    k: int,
    values: str = "normal",
    *,
    seed: int = 0,
    convention: str = "aiter",
    scale_layout: str = "aiter_e8m0_shuffle",
    weight_layout: str = "aiter_weight_16x16",
) -> Problem:
    """The same arguments give the same bytes on every machine. `values` is one of `value_classes()`."""
    return _problem(_core.generate_problem(f"{m}x{n}x{k}", values, seed, convention, scale_layout, weight_layout))


def generate_fixtures(
    folder: str | PathLike[str],
    *,
    shapes: Sequence[tuple[int, int, int]] = (),
    values: Sequence[str] = (),
    conventions: Sequence[str] = (),
    scale_layouts: Sequence[str] = (),
    weight_layouts: Sequence[str] = (),
    seed: int = 0,
) -> None:
    """Writes a golden file for every combination. What is left out has the default of `mxverify fixtures generate`."""
    sizes = [f"{m}x{n}x{k}" for m, n, k in shapes]
    _core.generate_fixtures(folder, sizes, values, conventions, scale_layouts, weight_layouts, seed)


def verify_fixtures(path: str | PathLike[str]) -> list[str]:
    """Recomputes golden files, and returns a sentence for each fault in them."""
    return _core.verify_fixtures(path)


def load_fixtures(path: str | PathLike[str]) -> dict[str, Problem]:
    """The problems, by name, in a folder of fixtures or in a case that `mxverify check` saved."""
    return {name: _problem(fields) for name, fields in _core.load_fixtures(path).items()}
