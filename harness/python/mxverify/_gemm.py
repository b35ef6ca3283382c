"""The exact product, and the assertion that a kernel gave it."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from . import _core
from ._arrays import Array, SameKind, as_bytes, as_scales, as_values, format_of_codes, of_type, rows_like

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
    a_format: str
    """An MX format, `mxfp4` by default; or `bf16` or `f16` for an A that is not quantised."""
    b_format: str
    """By default that of the codes' type, or `mxfp4`."""
    bias: Array
    """One value for each column, added before the sum is rounded."""


def stored(
    codes_and_scales: tuple[Array, Array],
    k: int,
    declared_format: str | None,
    layouts: tuple[str, str],
    what: str,
    *,
    check_scales: bool = True,
) -> _core.Stored:
    """`layouts` are those of the codes and of the scales."""
    data, scale = codes_and_scales
    codes, scales = as_bytes(data, f"the codes of {what}"), as_scales(scale, f"the scales of {what}")
    name = format_of_codes(data, f"the codes of {what}", declared_format)
    if k % 32 != 0:
        raise _core.InputError(f"K is {k}, but must be a multiple of 32")
    width = k * _core.format_bits(name) // 8
    # A checkpoint's [rows, K/32, 16] is as good as [rows, K/2], but a transposed matrix is not.
    if codes.size % width != 0 or (layouts[0] == "row_major" and data.ndim == 2 and data.shape[1] != width):
        raise _core.InputError(
            f"the codes of {what} are {list(data.shape)}, but K = {k} makes a row {width} bytes in {name}"
        )
    rows = codes.size // width
    if check_scales and layouts[1] == "row_major" and scales.shape != (rows, k // 32):
        raise _core.InputError(
            f"the scales of {what} are {list(scale.shape)}, but must be {[rows, k // 32]}; "
            + (
                "NVFP4 is not supported"
                if scales.shape == (rows, k // 16)
                else "scale_layout says if they are shuffled"
            )
        )
    return _core.Stored((codes, scales), name, *layouts, rows, k)


def describe(a: Array, b_q: Array, b_scale: Array, form: Form, output: str, bf16_partials: int = 0) -> _core.Gemm:
    if unknown := form.keys() - Form.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}; there are {sorted(Form.__optional_keys__)}")
    left: _core.Values | _core.Stored
    if "a_scale" in form:
        a_format = format_of_codes(a, "the codes of A", form.get("a_format"))
        k = a.shape[-1] * 8 // _core.format_bits(a_format)
        left = stored((a, form["a_scale"]), k, a_format, ("row_major", form.get("a_scale_layout", "row_major")), "A")
    else:
        left, k, a_format = as_values(a, "a"), a.shape[-1], form.get("a_format", "mxfp4")
    layouts = form.get("weight_layout", "row_major"), form.get("scale_layout", "row_major")
    right = stored((b_q, b_scale), k, form.get("b_format"), layouts, "B")
    bias = [as_values(form["bias"], "bias")] if "bias" in form else []
    return _core.Gemm(left, right, bias, form.get("convention", "aiter"), a_format, output, bf16_partials)


def gemm(a: SameKind, b_q: Array, b_scale: Array, *, output_type: str = "bf16", **form: Unpack[Form]) -> SameKind:
    """dequantize(quantize(a)) @ dequantize(b).T + bias, summed exactly and rounded once to bf16, f16 or f32."""
    nearest, _, _ = describe(a, b_q, b_scale, form, output_type).product()
    return rows_like(a, of_type(nearest, output_type))


def gemm_bounds(
    a: SameKind, b_q: Array, b_scale: Array, *, bf16_partials: int = 0, output_type: str = "bf16", **form: Unpack[Form]
) -> tuple[SameKind, SameKind]:
    """The lowest and highest value that a kernel may give for each output. Where sums are exact, they are equal."""
    _, lowest, highest = describe(a, b_q, b_scale, form, output_type, bf16_partials).product()
    return rows_like(a, of_type(lowest, output_type)), rows_like(a, of_type(highest, output_type))


def _of_batch(form: Form, index: int) -> Form:
    own = form.copy()
    if "a_scale" in form:
        own["a_scale"] = form["a_scale"][index]
    if "bias" in form and form["bias"].ndim > 1:
        own["bias"] = form["bias"][index]
    return own


def assert_gemm_close(
    c: Array, a: Array, b_q: Array, b_scale: Array, *, bf16_partials: int = 0, **form: Unpack[Form]
) -> None:
    """Raises AssertionError, with a diagnosis, unless `c` lies within the derived tolerance of the product.

    `c` is bfloat16, float16 or float32, and is held to that precision. If all four tensors have three axes, the first
    is a batch. `bf16_partials` allows the kernel to add that many partial sums in bf16.
    """
    __tracebackhide__ = True
    output = as_values(c, "c")
    tensors = c, a, b_q, b_scale
    if all(getattr(tensor, "ndim", 0) == 3 and len(tensor) == len(c) for tensor in tensors):
        for index in range(len(c)):
            product = describe(a[index], b_q[index], b_scale[index], _of_batch(form, index), output[1], bf16_partials)
            if (failure := product.explain_if_wrong(as_values(c[index], "c"))) is not None:
                raise AssertionError(f"In batch {index}, {failure}")
    elif (failure := describe(a, b_q, b_scale, form, output[1], bf16_partials).explain_if_wrong(output)) is not None:
        raise AssertionError(failure)
