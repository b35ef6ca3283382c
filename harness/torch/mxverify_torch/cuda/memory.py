"""Tensors on the emulator's memory, which has exact bounds and starts out poisoned."""

import ctypes
import enum
import math
import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from .. import call_site, hip
from . import streams


class Place(enum.Enum):
    DEVICE = enum.auto()
    PINNED = enum.auto()
    #: To the program, a CPU tensor. It holds undefined bytes, which can be followed only in the emulator's memory.
    FOLLOWED = enum.auto()


_storages: Counter[int] = Counter()
_places: dict[int, Place] = {}
#: The storages that `record_stream` has told the allocator of.
_recorded: set[int] = set()
_pending_releases: list[Callable[[], None]] = []


def tensors_in(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


def address_of(tensor: torch.Tensor) -> int:
    """Of its storage; 0 if it has none."""
    try:
        return tensor.untyped_storage().data_ptr()
    except (RuntimeError, NotImplementedError):
        return 0


def place_of(tensor: torch.Tensor) -> Place | None:
    """None for the host's ordinary memory."""
    if address := address_of(tensor):
        return _places.get(address)
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        return place_of(torch._C._functorch.get_unwrapped(tensor))
    if hasattr(tensor, "__tensor_flatten__"):
        return next((place_of(getattr(tensor, name)) for name in tensor.__tensor_flatten__()[0]), None)
    # A tensor without elements has no memory by which to tell, so its storage carries a label.
    return getattr(tensor.untyped_storage(), "place", None) if torch._C._has_storage(tensor) else None


def is_on_device(tensor: torch.Tensor) -> bool:
    return place_of(tensor) is Place.DEVICE


def is_device_address(address: int) -> bool:
    return _places.get(address) is Place.DEVICE


def view_of(tensor: torch.Tensor, written: bool = False) -> hip.View:
    width = tensor.element_size()
    return hip.View.of(tensor.data_ptr(), width, tensor.shape, [stride * width for stride in tensor.stride()], written)


def wrap(pointer: int, size: int, release: Callable[[], None] | None = None) -> torch.Tensor:
    """Device memory as a tensor of bytes. `release` is called some time after its last view has gone."""
    hip.call("mxv_emu_adopt_tensor", pointer)
    return _tensor_at(pointer, size, release, Place.DEVICE)


def _tensor_at(pointer: int, size: int, release: Callable[[], None] | None, place: Place) -> torch.Tensor:
    def forget() -> None:
        _storages[pointer] -= 1
        if not _storages[pointer]:
            del _storages[pointer], _places[pointer]
        if release:
            _pending_releases.append(release)

    buffer = (ctypes.c_uint8 * size).from_address(pointer)
    _storages[pointer] += 1
    _places[pointer] = place
    weakref.finalize(buffer, forget).atexit = False
    return torch.frombuffer(buffer, dtype=torch.uint8)


def release_unused() -> None:
    while _pending_releases:
        _pending_releases.pop()()


def record_stream(tensor: torch.Tensor, stream: streams.Stream) -> None:
    """Its memory will not be reused while any stream has work with it."""
    _recorded.add(address_of(tensor))


def allocate(size: int, name: str, place: Place = Place.DEVICE) -> torch.Tensor:
    # With torch's caching allocator, a dead tensor's memory is safe to use until the next allocation.
    release_unused()
    stream = streams.current_stream().cuda_stream
    is_pinned = place is Place.PINNED
    pointer = hip.create("hipHostMalloc", size, 0) if is_pinned else hip.create("mxv_emu_allocate_tensor", size, stream)
    hip.call("mxv_emu_describe", pointer, name.encode(errors="replace"), 0)

    def release() -> None:
        """That allocator gives the memory to the stream's next tensor, whatever other streams are doing with it."""
        is_reusable = place is Place.DEVICE and pointer not in _recorded
        _recorded.discard(pointer)
        hip.call("mxv_emu_release_tensor", pointer, stream, is_reusable)

    return _tensor_at(pointer, size, release, place)


def empty(shape: Sequence[int], dtype: torch.dtype, name: str) -> torch.Tensor:
    return allocate(math.prod(shape) * dtype.itemsize, name).view(dtype).view(shape)


def move(tensor: torch.Tensor, place: Place, keep_contents: bool = True) -> None:
    """Gives `tensor`, which must be the only view of its storage, the emulator's memory in place of that storage."""
    old = tensor.untyped_storage()
    if not old.nbytes():
        vars(old)["place"] = place
        return
    file, line = call_site.find()
    name = f"the {str(tensor.dtype).removeprefix('torch.')} tensor {list(tensor.shape)}"
    new = allocate(
        old.nbytes(), f"{name} (made at {Path(file).name}:{line})" if file else name, place
    ).untyped_storage()
    if keep_contents:
        ctypes.memmove(new.data_ptr(), old.data_ptr(), old.nbytes())
        hip.call("mxv_emu_mark_defined", new.data_ptr(), old.nbytes())
    tensor.set_(new, tensor.storage_offset(), tensor.shape, tensor.stride())
