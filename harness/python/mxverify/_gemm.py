"""The exact product, and the assertion that a kernel gave it."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from . import _core
from ._arrays import Array, SameKind, as_bf16_bits, as_bytes, as_values, bf16, rows_like

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Form(TypedDict, total=False):
    """How a GEMM's inputs are given."""

    convention: str
    """The quantiser of A; `aiter` by default."""
    scale_layout: str
    """Of `b_scale`; `row_major` by default, as are the other layouts."""
    weight_layout: str
    """Of `b_q`."""
    a_scale: Array
    """If given, `a` holds row-major codes and is not quantised again."""
    a_scale_layout: str


def stored(
    data: Array, scale: Array, k: int, weight_layout: str, scale_layout: str, what: str, *, check_scales: bool = True
) -> _core.Stored:
    codes, scales = as_bytes(data, f"the codes of {what}"), as_bytes(scale, f"the scales of {what}")
    if k % 32 != 0:
        raise _core.InputError(f"K is {k}, but must be a multiple of 32")
    # A checkpoint's [rows, K/32, 16] is as good as [rows, K/2], but a transposed matrix is not.
    if codes.size % (k // 2) != 0 or (weight_layout == "row_major" and data.ndim == 2 and data.shape[1] != k // 2):
        raise _core.InputError(f"the codes of {what} are {list(data.shape)}, but K = {k} makes a row {k // 2} bytes")
    rows = codes.size // (k // 2)
    if check_scales and scale_layout == "row_major" and scales.shape != (rows, k // 32):
        raise _core.InputError(
            f"the scales of {what} are {list(scale.shape)}, but must be {[rows, k // 32]}; "
            "scale_layout says if they are shuffled"
        )
    return _core.Stored((codes, scales), weight_layout, scale_layout, rows, k)


def describe(a: Array, b_q: Array, b_scale: Array, form: Form) -> _core.Gemm:
    if unknown := form.keys() - Form.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}; there are {sorted(Form.__optional_keys__)}")
    left: _core.Values | _core.Stored
    if "a_scale" in form:
        k = 2 * as_bytes(a, "a").shape[1]
        left = stored(a, form["a_scale"], k, "row_major", form.get("a_scale_layout", "row_major"), "A")
    else:
        left, k = as_values(a, "a"), a.shape[-1]
    layouts = form.get("weight_layout", "row_major"), form.get("scale_layout", "row_major")
    return _core.Gemm(left, stored(b_q, b_scale, k, *layouts, "B"), form.get("convention", "aiter"))


def gemm(a: SameKind, b_q: Array, b_scale: Array, **form: Unpack[Form]) -> SameKind:
    """bf16(dequantize(quantize(a)) @ dequantize(b).T), summed exactly and rounded once."""
    nearest, _, _ = describe(a, b_q, b_scale, form).product(0)
    return rows_like(a, bf16(nearest))


def gemm_bounds(
    a: SameKind, b_q: Array, b_scale: Array, *, bf16_partials: int = 0, **form: Unpack[Form]
) -> tuple[SameKind, SameKind]:
    """The lowest and highest bf16 that a kernel may give for each output. Where sums are exact, they are equal."""
    _, lowest, highest = describe(a, b_q, b_scale, form).product(bf16_partials)
    return rows_like(a, bf16(lowest)), rows_like(a, bf16(highest))


def assert_gemm_close(
    c: Array, a: Array, b_q: Array, b_scale: Array, *, bf16_partials: int = 0, **form: Unpack[Form]
) -> None:
    """Raises AssertionError, with a diagnosis, unless `c` lies within the derived tolerance of the product.

    `bf16_partials` allows the kernel to add that many partial sums in bf16.
    """
    __tracebackhide__ = True
    failure = describe(a, b_q, b_scale, form).explain_if_wrong(as_bf16_bits(c, "c"), bf16_partials)
    if failure is not None:
        raise AssertionError(failure)
