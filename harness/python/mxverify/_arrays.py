"""Views of NumPy arrays and torch tensors as the bytes that the C++ takes, and back. It never imports torch."""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ._core import InputError, format_bits

if TYPE_CHECKING:
    import torch

Array: TypeAlias = "NDArray[Any] | torch.Tensor"
SameKind = TypeVar("SameKind", "NDArray[Any]", "torch.Tensor")

_REAL_TYPES = {"bfloat16": "bf16", "float16": "f16", "float32": "f32"}
_CODE_TYPES = {
    "float4_e2m1fn_x2": "mxfp4",
    "float8_e4m3fn": "mxfp8_e4m3",
    "float8_e5m2": "mxfp8_e5m2",
}
_BYTE_TYPES = ("uint8", "int8", "void8", "float8_e8m0fnu", *_CODE_TYPES)
_INTEGER_TYPES = ("int16", "uint16", "int32", "uint32")


def _is_tensor(x: object) -> bool:
    return "torch" in sys.modules and isinstance(x, sys.modules["torch"].Tensor)


def _type_name(x: Array, what: str, allowed: tuple[str, ...]) -> str:
    if isinstance(x, np.ndarray):
        name = x.dtype.name if x.dtype.isnative else f"big-endian {x.dtype.name}"
    elif _is_tensor(x):
        name = str(x.dtype).removeprefix("torch.")
    else:
        raise TypeError(f"{what} must be a NumPy array or a torch tensor, not {type(x).__name__}")
    if name not in allowed:
        raise InputError(f"{what} is {name}, but must be {' or '.join(allowed)}")
    if x.ndim == 0 or 0 in x.shape:
        raise InputError(f"{what} has the shape {tuple(x.shape)}, so it holds no matrix")
    return name


def _matrix_of_bytes(x: Array) -> NDArray[np.uint8]:
    """Leading axes become rows. Data is copied only if it is strided, misaligned or on a GPU."""
    if not isinstance(x, np.ndarray):
        same_width = {1: "uint8", 2: "int16", 4: "int32"}[x.element_size()]
        x = x.detach().resolve_neg().view(getattr(sys.modules["torch"], same_width)).cpu().numpy()
    return np.require(np.asarray(x), requirements=["C", "A"]).reshape(math.prod(x.shape[:-1]), -1).view(np.uint8)


def as_bytes(x: Array, what: str) -> NDArray[np.uint8]:
    _type_name(x, what, _BYTE_TYPES)
    return _matrix_of_bytes(x)


def as_values(x: Array, what: str) -> tuple[NDArray[np.uint8], str]:
    name = _type_name(x, what, tuple(_REAL_TYPES))
    return _matrix_of_bytes(x), _REAL_TYPES[name]


def as_scales(x: Array, what: str) -> NDArray[np.uint8]:
    if _type_name(x, what, _BYTE_TYPES) in _CODE_TYPES:
        raise InputError(f"{what} are not E8M0 bytes; NVFP4, with its E4M3 scales, is not supported")
    return _matrix_of_bytes(x)


def as_elements(x: Array, what: str) -> tuple[NDArray[np.uint8], int]:
    """The bytes of a tensor of any type, and the size of an element."""
    _type_name(x, what, (*_BYTE_TYPES, *_REAL_TYPES, *_INTEGER_TYPES))
    data = _matrix_of_bytes(x)
    return data, data.shape[1] // x.shape[-1]


def format_of_codes(x: Array, what: str, declared: str | None) -> str:
    """The MX format that was declared, or else the one that the type names, or else MXFP4."""
    type_name = _type_name(x, what, _BYTE_TYPES)
    typed = _CODE_TYPES.get(type_name)
    if declared is not None:
        format_bits(declared)  # Refuses a foreign format by name.
    if typed is not None and declared not in (None, typed):
        raise InputError(f"{what} are {type_name}, so they are not {declared}")
    return declared or typed or "mxfp4"


def of_type(values: NDArray[Any], name: str) -> NDArray[Any]:
    """`name` is bf16, f16 or f32."""
    return values.astype({"bf16": ml_dtypes.bfloat16, "f16": np.float16, "f32": np.float32}[name.lower()], copy=False)


def bf16(bits: NDArray[np.uint16]) -> NDArray[Any]:
    return np.asarray(bits.view(ml_dtypes.bfloat16))


def like(model: SameKind, result: NDArray[Any]) -> SameKind:
    """`result` as the kind of array that `model` is, and on its device."""
    if isinstance(model, np.ndarray):
        return result
    module = sys.modules["torch"]
    if result.dtype == ml_dtypes.bfloat16:
        tensor = module.from_numpy(result.view(np.int16)).view(module.bfloat16)
    else:
        tensor = module.from_numpy(result)
    return cast("torch.Tensor", tensor.to(model.device))


def rows_like(model: SameKind, matrix: NDArray[Any]) -> SameKind:
    """The same, with the leading axes of `model` in place of the rows."""
    return like(model, matrix.reshape(*model.shape[:-1], -1))
