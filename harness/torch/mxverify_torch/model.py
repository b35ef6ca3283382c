"""The C++ model on torch tensors, in aiter's conventions. Torch's modes must be off."""

from ctypes import CDLL, c_char_p, c_size_t, c_void_p
from typing import Any

import torch
from torch import Tensor

from . import settings

_SCALE_LAYOUT = "aiter_e8m0_shuffle"
_WEIGHT_LAYOUT = "aiter_weight_16x16"

_library = CDLL(str(settings.LIBRARY_DIR / "libmxv_model.so"))


def call(function: str, *arguments: Any) -> None:
    """Calls mxv_model_<function> of model.cpp with dense host tensors, sizes and names."""

    def convert(argument: Any) -> c_size_t | c_char_p | c_void_p:
        if isinstance(argument, int):
            return c_size_t(argument)
        return c_char_p(argument.encode()) if isinstance(argument, str) else c_void_p(argument.data_ptr())

    entry = getattr(_library, f"mxv_model_{function}")
    entry.restype = c_char_p
    if error := entry(*map(convert, arguments)):
        raise ValueError(error.decode())


def shuffled_scale_shape(rows: int, cols: int) -> tuple[int, int]:
    shape = torch.empty(2, dtype=torch.int64)
    call("padded_shape", _SCALE_LAYOUT, rows, cols, shape)
    return int(shape[0]), int(shape[1])


def quantize(x: Tensor, convention: str = "aiter") -> tuple[Tensor, Tensor]:
    rows, k = x.shape
    data, scale = torch.empty(rows, k // 2, dtype=torch.uint8), torch.empty(rows, k // 32, dtype=torch.uint8)
    function, values = ("quantize_bf16", x) if x.dtype == torch.bfloat16 else ("quantize", x.float())
    call(function, convention, values.contiguous(), rows, k, data, scale)
    return data, scale


def dequantize(data: Tensor, scale: Tensor) -> Tensor:
    values = torch.empty(len(data), 2 * data.shape[1], dtype=torch.float32)
    call("dequantize", data.contiguous(), scale.contiguous(), *values.shape, values)
    return values


def scale_sources(rows: int, cols: int) -> Tensor:
    """For each byte of shuffled scales, the flat index of the plain one that it holds, or -1."""
    return _sources(_SCALE_LAYOUT, rows, cols, shuffled_scale_shape(rows, cols))


def weight_sources(rows: int, cols: int) -> Tensor:
    return _sources(_WEIGHT_LAYOUT, rows, cols, (rows, cols))


def scale_offsets(rows: int, cols: int) -> Tensor:
    """For each plain scale, where it lies among the shuffled ones."""
    sources = scale_sources(rows, cols).flatten()
    stored = torch.nonzero(sources >= 0).flatten()
    return torch.empty_like(stored).index_copy_(0, sources[stored], stored).view(rows, cols)


def unshuffle_weights(stored: Tensor) -> Tensor:
    plain = torch.empty(stored.shape, dtype=torch.uint8)
    plain.view(-1)[weight_sources(*stored.shape).flatten()] = stored.view(torch.uint8).flatten()
    return plain


def gemm(a: Tensor, a_scale: Tensor, b: Tensor, b_scale: Tensor) -> Tensor:
    m, n, k = a.shape[0], b.shape[0], a.shape[1] * 2
    c = torch.empty(m, n, dtype=torch.bfloat16)
    operands = [operand.view(torch.uint8).contiguous() for operand in (a, a_scale, b, b_scale)]
    call("gemm", *operands, m, n, k, c)
    return c


def _sources(layout: str, rows: int, cols: int, shape: tuple[int, int]) -> Tensor:
    sources = torch.empty(shape, dtype=torch.int64)
    call("source_indices", layout, rows, cols, sources)
    return sources


def checksum(address: int, size: int) -> int:
    """It is several times as fast as zlib's."""
    _library.mxv_model_checksum.restype = c_size_t
    return int(_library.mxv_model_checksum(c_void_p(address), c_size_t(size)))


def hash_map_order(keys: list[str]) -> list[int]:
    """The indices of `keys` as a std::unordered_map that was made of them yields them."""
    order = (c_size_t * len(keys))()
    _library.mxv_model_hash_map_order((c_char_p * len(keys))(*map(str.encode, keys)), c_size_t(len(keys)), order)
    return list(order)
