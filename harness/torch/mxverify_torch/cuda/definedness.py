"""Follows undefined bytes through code that runs on the CPU, where the sanitizers cannot see it.

No operator needs a rule of its own. If an input holds tainted bytes, the code is also run on copies with those bytes
set to several patterns, and every output byte that changes inherits the taint, with its origin.
"""

import ctypes
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from .. import call_site, hip, journal, settings
from ..journal import Event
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
    states = [(tensor, _states(tensor)) for tensor in inputs if _state(tensor)]
    taints = []
    for bits in _TAINT_CLASSES:
        tainted = [(tensor, (state & bits) != 0) for tensor, state in states if (_elements(state, tensor) & bits).any()]
        if tainted:
            taints.append(Taint(_sample(*tainted[0]), _affected(tainted, trial)))
    return taints


def report_use(tensors: Sequence[torch.Tensor], what: str) -> None:
    """The program is about to act on these values, so an undefined one is an error."""
    for tensor in filter(_state, tensors):
        file, line = call_site.find()
        if settings.report_dir():
            hip.call(
                "mxv_emu_inspect_view", ctypes.byref(memory.view_of(tensor)), what.encode(), os.fsencode(file), line
            )
        elif _state(tensor) & _TAINT_CLASSES[-1]:
            # A submission is judged by what it returns.
            journal.note(
                f"A number that Python takes from the GPU at {Path(file).name}:{line} comes from memory that was "
                "never written. On a GPU it may differ, and so may what the file does next."
            )


def report_download(tensors: Sequence[torch.Tensor]) -> None:
    """Only a warning, since the bytes may be padding. They are followed further on the host."""
    if settings.report_dir() and any(
        memory.is_on_device(each) and _state(each) & _TAINT_CLASSES[-1] for each in tensors
    ):
        file, line = call_site.find()
        message = "bytes that were never written, or that depend on such bytes, are copied to the host"
        journal.add(Event("warning", message, "uninitialized", f"download {file}:{line}", file, line))


def mark_written(outputs: Sequence[torch.Tensor], taints: Sequence[Taint]) -> None:
    for index, output in enumerate(outputs):
        if not _is_followed(output):
            continue
        hip.call("mxv_emu_mark_view_defined", ctypes.byref(memory.view_of(output)))
        for taint in taints:
            # Only operators such as nonzero give outputs whose shape depends on the data.
            same_shape = taint.masks[index].shape[:-1] == output.shape
            mask = _spread(taint.masks[index] if same_shape else np.True_, output)
            if mask.any():
                hip.call("mxv_emu_copy_state", output.data_ptr(), mask.size, mask.ctypes.data, taint.sample.data_ptr())


def _is_followed(tensor: torch.Tensor) -> bool:
    return memory.place_of(tensor) in (memory.Place.DEVICE, memory.Place.FOLLOWED) and tensor.numel() > 0


def _state(tensor: torch.Tensor) -> int:
    """The MxvByteState bits of all its bytes together."""
    bits = ctypes.c_uint8()
    if _is_followed(tensor):
        hip.call("mxv_emu_view_state", ctypes.byref(memory.view_of(tensor)), ctypes.byref(bits))
    return bits.value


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
    sample = memory.allocate(1, "a copy", memory.Place.FOLLOWED)
    source = tensor.data_ptr() + int((_spread(np.True_, tensor) & mask).argmax())
    hip.call("mxv_emu_mark_defined", sample.data_ptr(), 1)
    hip.call("mxv_emu_copy_state", sample.data_ptr(), 1, None, source)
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
