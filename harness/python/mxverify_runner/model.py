"""The C++ model on torch tensors, in the leaderboard's conventions. Torch's modes must be off."""

import torch
from torch import Tensor

from . import worker_library

_SCALE_LAYOUT = "aiter_e8m0_shuffle"
_WEIGHT_LAYOUT = "aiter_weight_16x16"


def shuffled_scale_shape(rows: int, cols: int) -> tuple[int, int]:
    shape = torch.empty(2, dtype=torch.int64)
    worker_library.model("padded_shape", _SCALE_LAYOUT, rows, cols, shape)
    return int(shape[0]), int(shape[1])


def quantize(x: Tensor) -> tuple[Tensor, Tensor]:
    rows, k = x.shape
    data, scale = torch.empty(rows, k // 2, dtype=torch.uint8), torch.empty(rows, k // 32, dtype=torch.uint8)
    worker_library.model("quantize", x.float().contiguous(), rows, k, data, scale)
    return data, scale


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
    worker_library.model("gemm", *operands, m, n, k, c)
    return c


def _sources(layout: str, rows: int, cols: int, shape: tuple[int, int]) -> Tensor:
    sources = torch.empty(shape, dtype=torch.int64)
    worker_library.model("source_indices", layout, rows, cols, sources)
    return sources
