"""Views of NumPy arrays and torch tensors as the bytes that the C++ takes, and back. It never imports torch."""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ._core import InputError

if TYPE_CHECKING:
    import torch

Array: TypeAlias = "NDArray[Any] | torch.Tensor"
SameKind = TypeVar("SameKind", "NDArray[Any]", "torch.Tensor")

_REAL_TYPES = ("bfloat16", "float16", "float32")
_BYTE_TYPES = ("uint8", "int8", "void8", "float4_e2m1fn_x2", "float8_e8m0fnu")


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
    name = _type_name(x, what, _REAL_TYPES)
    return _matrix_of_bytes(x), name


def as_bf16_bits(x: Array, what: str) -> NDArray[np.uint16]:
    _type_name(x, what, ("bfloat16",))
    return _matrix_of_bytes(x).view(np.uint16)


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
