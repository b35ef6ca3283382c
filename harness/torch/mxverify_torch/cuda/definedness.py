"""Follows undefined bytes through code that runs on the CPU, where the sanitizers cannot see it.

No operator needs a rule of its own. If an input holds tainted bytes, the code is also run on copies with those bytes
set to several patterns, and every output byte that changes inherits the taint, with its origin.
"""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from .. import hip
from . import memory

Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]
#: Takes stand-ins for some inputs, by the id() of each, and returns the outputs.
Trial = Callable[[dict[int, torch.Tensor]], Sequence[torch.Tensor]]

#: MxvByteState bits, the gravest last: unspecified; stray; unwritten or undefined.
_TAINT_CLASSES = (8, 4, 1 | 2)
#: In any float format these are zero, NaN and a positive number.
_PATTERNS = (0x00, 0xFF, 0x45)


@dataclass
class Taint:
    #: One device byte in the state that is to be passed on.
    sample: torch.Tensor
    #: For each output, its affected bytes, shaped as by `_elements`.
    masks: list[Mask]


def trace(inputs: Sequence[torch.Tensor], trial: Trial) -> list[Taint]:
    """Must see the inputs as they were before the code ran."""
    states = [(tensor, _states(tensor)) for tensor in inputs if tensor.numel() and memory.is_on_device(tensor)]
    states = [(tensor, state) for tensor, state in states if _elements(state, tensor).any()]
    taints = []
    for bits in _TAINT_CLASSES:
        tainted = [(tensor, (state & bits) != 0) for tensor, state in states if (_elements(state, tensor) & bits).any()]
        if tainted:
            taints.append(Taint(_sample(*tainted[0]), _affected(tainted, trial)))
    return taints


def holds_unwritten(tensor: torch.Tensor) -> bool:
    if not tensor.numel() or not memory.is_on_device(tensor):
        return False
    return bool((_elements(_states(tensor), tensor) & _TAINT_CLASSES[-1]).any())


def mark_written(outputs: Sequence[torch.Tensor], taints: Sequence[Taint]) -> None:
    for index, output in enumerate(outputs):
        if not output.numel() or not memory.is_on_device(output):
            continue
        if output.numel() * output.element_size() == _span(output):
            hip.call("mxv_emu_mark_defined", output.data_ptr(), _span(output))
        else:
            for start, length in _runs(_spread(np.True_, output)):
                hip.call("mxv_emu_mark_defined", output.data_ptr() + start, length)
        for taint in taints:
            # Only operators such as nonzero give outputs whose shape depends on the data.
            same_shape = taint.masks[index].shape[:-1] == output.shape
            _pass_on(taint.sample, output, _spread(taint.masks[index] if same_shape else np.True_, output))


def _span(tensor: torch.Tensor) -> int:
    """The bytes from its first element to the end of its last."""
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return (last + 1) * tensor.element_size() if tensor.numel() else 0


def _elements(span: Bytes, tensor: torch.Tensor) -> Bytes:
    """Views one value for each byte of the span in the tensor's shape, with a last axis for an element's bytes."""
    width = tensor.element_size()
    strides = [stride * width for stride in tensor.stride()]
    return np.lib.stride_tricks.as_strided(span, (*tensor.shape, width), (*strides, 1))


def _spread(mask: Mask | np.bool_, tensor: torch.Tensor) -> Bytes:
    """The inverse of `_elements`; the gaps between elements are 0."""
    span = np.zeros(_span(tensor), np.uint8)
    _elements(span, tensor)[...] = mask
    return span


def _contents(tensor: torch.Tensor) -> Bytes:
    return np.frombuffer(bytearray(ctypes.string_at(tensor.data_ptr(), _span(tensor))), np.uint8)


def _states(tensor: torch.Tensor) -> Bytes:
    nothing, states = np.zeros(_span(tensor), np.uint8), np.zeros(_span(tensor), np.uint8)
    hip.call("mxv_emu_inspect_output", tensor.data_ptr(), states.size, nothing.ctypes.data, states.ctypes.data)
    return states


def _sample(tensor: torch.Tensor, mask: Mask) -> torch.Tensor:
    sample = memory.allocate(1, "a copy")
    hip.copy(sample.data_ptr(), tensor.data_ptr() + int((_spread(np.True_, tensor) & mask).argmax()), 1)
    return sample


def _affected(tainted: Sequence[tuple[torch.Tensor, Mask]], trial: Trial) -> list[Mask]:
    def with_pattern(tensor: torch.Tensor, mask: Mask, pattern: int) -> torch.Tensor:
        contents = _contents(tensor)
        contents[mask] = pattern
        return torch.frombuffer(contents, dtype=tensor.dtype).as_strided(tensor.shape, tensor.stride())

    def outputs(pattern: int) -> list[Bytes]:
        results = trial({id(tensor): with_pattern(tensor, mask, pattern) for tensor, mask in tainted})
        return [_elements(_contents(result), result) for result in results]

    baseline = outputs(_PATTERNS[0])
    masks = [np.zeros(output.shape, np.bool_) for output in baseline]
    for pattern in _PATTERNS[1:]:
        try:
            for mask, before, after in zip(masks, baseline, outputs(pattern), strict=True):
                mask |= before != after
        except (IndexError, RuntimeError, ValueError):
            # The bytes served as indices or sizes, so anything may depend on them.
            return [np.ones_like(mask) for mask in masks]
    return masks


def _runs(mask: Bytes) -> Iterator[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(mask, prepend=np.uint8(0), append=np.uint8(0))).tolist()
    return ((start, end - start) for start, end in zip(edges[::2], edges[1::2], strict=True))


def _pass_on(sample: torch.Tensor, output: torch.Tensor, mask: Bytes) -> None:
    """Copies from the sample carry its state; the values are then put back behind the emulator's back."""
    runs = list(_runs(mask))
    if not runs:
        return
    longest = 1 << (max(length for _, length in runs) - 1).bit_length()
    samples = memory.allocate(longest, "a copy")
    source, target = samples.data_ptr(), output.data_ptr()
    hip.copy(source, sample.data_ptr(), 1)
    for power in range(longest.bit_length() - 1):
        hip.copy(source + (1 << power), source, 1 << power)
    values = _contents(output)
    for start, length in runs:
        hip.copy(target + start, source, length)
    ctypes.memmove(target, values.ctypes.data, values.size)
