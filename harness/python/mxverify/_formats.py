"""Quantisers and layouts."""

from __future__ import annotations

import math
from collections.abc import Sequence

from . import _core
from ._arrays import SameKind, as_bytes, as_scales, as_values, format_of_codes, like, rows_like


def quantize(x: SameKind, convention: str = "aiter", *, format: str = "mxfp4") -> tuple[SameKind, SameKind]:
    """Quantises [..., K] to row-major uint8 codes, packed without gaps, and scales [..., K/32]."""
    data, scale = _core.quantize(as_values(x, "x"), convention, format)
    return rows_like(x, data), rows_like(x, scale)


def dequantize(data: SameKind, scale: SameKind, *, format: str | None = None) -> SameKind:
    """The float32 values [..., K] of row-major codes and scales. The default format is that of their type, or MXFP4."""
    name = format_of_codes(data, "the codes", format)
    return rows_like(data, _core.dequantize((as_bytes(data, "data"), as_scales(scale, "the scales")), name))


def _layout_map(layout: str, shape: Sequence[int]) -> _core.LayoutMap:
    if len(shape) < 2 or min(shape) < 1:
        raise _core.InputError(f"a layout takes [rows, columns] or [experts, rows, columns], not {list(shape)}")
    return _core.LayoutMap(layout, math.prod(shape[:-2]), shape[-2], shape[-1])


def to_layout(x: SameKind, layout: str, *, pad_byte: int | None = None) -> SameKind:
    """Rearranges row-major bytes, [rows, columns] or [experts, rows, columns], as the layout's producer does."""
    plain = as_bytes(x, "x")
    if pad_byte is not None and not 0 <= pad_byte <= 255:
        raise _core.InputError(f"pad_byte is {pad_byte}, but must be from 0 to 255")
    layout_map = _layout_map(layout, x.shape)
    return like(x, layout_map.forward(plain, pad_byte).reshape(layout_map.stored_shape(x.ndim > 2)))


def from_layout(x: SameKind, layout: str, shape: Sequence[int]) -> SameKind:
    """Undoes `to_layout`. `shape` is that of the row-major bytes, without padding."""
    return like(x, _layout_map(layout, shape).inverse(as_bytes(x, "x")).reshape(shape))
