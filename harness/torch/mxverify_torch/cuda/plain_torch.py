"""Turns the layers of modes.py off for a while, so that torch sees CPU tensors and nothing else."""

import contextlib
from collections.abc import Iterator

import torch


@contextlib.contextmanager
def without_operator_layer() -> Iterator[None]:
    """torch's own helper for this imports its tracer, which takes a second."""
    layers = [torch._C._pop_torch_dispatch_stack(None) for _ in range(torch._C._len_torch_dispatch_stack())]
    try:
        yield
    finally:
        for layer in reversed(layers):
            torch._C._push_on_torch_dispatch_stack(layer)


@contextlib.contextmanager
def suspended() -> Iterator[None]:
    with torch._C.DisableTorchFunction(), without_operator_layer():  # type: ignore[no-untyped-call]
        yield
