"""Tensors on the emulator's memory, which has exact bounds and starts out poisoned."""

import ctypes
import math
import sys
import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from .. import hip, settings

_LIBRARIES = (str(settings.PACKAGE_DIR.parent), str(Path(torch.__file__).parent))

_storages: Counter[int] = Counter()
_pending_releases: list[Callable[[], None]] = []


def tensors_in(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


def address_of(tensor: torch.Tensor) -> int:
    """Of its storage."""
    return tensor.untyped_storage().data_ptr()


def is_on_device(tensor: torch.Tensor) -> bool:
    """A tensor without elements has no memory by which to tell, and may go anywhere."""
    address = address_of(tensor)
    return address in _storages or address == 0


def wrap(pointer: int, size: int, release: Callable[[], None] | None = None) -> torch.Tensor:
    """Device memory as a tensor of bytes. `release` is called some time after its last view has gone."""

    def forget() -> None:
        _storages[pointer] -= 1
        if not _storages[pointer]:
            del _storages[pointer]
        if release:
            _pending_releases.append(release)

    buffer = (ctypes.c_uint8 * size).from_address(pointer)
    _storages[pointer] += 1
    weakref.finalize(buffer, forget).atexit = False
    return torch.frombuffer(buffer, dtype=torch.uint8)


def release_unused() -> None:
    while _pending_releases:
        _pending_releases.pop()()


def allocate(size: int, name: str) -> torch.Tensor:
    # With torch's caching allocator, a dead tensor's memory is safe to use until the next allocation.
    release_unused()
    pointer = hip.create("hipMalloc", size)
    hip.call("mxv_emu_describe", pointer, name.encode(errors="replace"), 0)
    return wrap(pointer, size, lambda: hip.call("hipFree", pointer))


def empty(shape: Sequence[int], dtype: torch.dtype, name: str) -> torch.Tensor:
    return allocate(math.prod(shape) * dtype.itemsize, name).view(dtype).view(shape)


def move_to_device(tensor: torch.Tensor, keep_contents: bool = True) -> None:
    """Gives `tensor`, which must be the only view of its storage, device memory in place of that storage."""
    old = tensor.untyped_storage()
    name = f"the {str(tensor.dtype).removeprefix('torch.')} tensor {list(tensor.shape)}{_origin()}"
    new = allocate(old.nbytes(), name).untyped_storage()
    if keep_contents:
        ctypes.memmove(new.data_ptr(), old.data_ptr(), old.nbytes())
        hip.call("mxv_emu_mark_defined", new.data_ptr(), old.nbytes())
    tensor.set_(new, tensor.storage_offset(), tensor.shape, tensor.stride())


def _origin() -> str:
    return f" made at {place}" if (place := caller()) else ""


def caller() -> str:
    """The file and line that called into torch, or nothing if we did."""
    frame = sys._getframe()
    while frame.f_code.co_filename.startswith(_LIBRARIES):
        if frame.f_back is None or frame.f_back.f_code.co_filename.startswith("<frozen"):
            return ""
        frame = frame.f_back
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"
