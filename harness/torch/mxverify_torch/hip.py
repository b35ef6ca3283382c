"""The emulator's HIP runtime."""

import contextlib
import ctypes
import json
import os
from collections.abc import Callable, Iterator, Sequence
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any

from . import call_site, settings

LDS_BYTES = 160 * 1024
COMPUTE_UNITS = 256
WAVE_SIZE = 64
MEMORY_BYTES = 288 << 30

_BY_ADDRESS = 4
_PARAMETER_BUFFER, _PARAMETER_BUFFER_SIZE, _PARAMETER_END = 1, 2, 3

_runtime = ctypes.CDLL(str(settings.LIBRARY_DIR / "libmxv_hip.so"), ctypes.RTLD_GLOBAL)
_runtime.hipGetErrorString.restype = c_char_p
_explainers: list[Callable[[], None]] = []


class View(ctypes.Structure):
    """The MxvView of hip/extension.h."""

    _fields_ = (
        ("data", c_void_p),
        ("element_size", c_size_t),
        ("rank", c_size_t),
        ("sizes", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("written", c_int),
    )

    @staticmethod
    def of(data: int, element_size: int, sizes: Sequence[int], strides: Sequence[int], written: bool) -> "View":
        row = c_int64 * len(sizes)
        return View(data, element_size, len(sizes), row(*sizes), row(*strides), written)


def call(function: str, *arguments: Any) -> None:
    """Every integer goes as a whole register, which suits pointers, sizes and ints alike."""
    status = getattr(_runtime, function)(*(c_size_t(value) if isinstance(value, int) else value for value in arguments))
    if status:
        for explain in _explainers:
            explain()
        raise RuntimeError(f"HIP error in {function}: {_runtime.hipGetErrorString(status).decode()}")


def create(function: str, *arguments: Any) -> int:
    """Calls a function whose first parameter receives a pointer or a handle."""
    handle = c_void_p()
    call(function, ctypes.byref(handle), *arguments)
    return handle.value or 0


@contextlib.contextmanager
def explaining_errors(explain: Callable[[], None]) -> Iterator[None]:
    """`explain` is called when a call fails, and may raise something more telling."""
    _explainers.append(explain)
    try:
        yield
    finally:
        _explainers.remove(explain)


@contextlib.contextmanager
def called_from(file: str, line: int) -> Iterator[None]:
    """The runtime can find only native callers by itself."""
    call("mxv_emu_set_call_site", os.fsencode(file), line)
    try:
        yield
    finally:
        call("mxv_emu_set_call_site", b"", 0)


def finish() -> None:
    """Runs all submitted work. Unlike a wait, it orders nothing."""
    call("mxv_emu_configure", b"{}")


def start_afresh(budget: int) -> None:
    """Clears a sticky error, and the runtime's memory of what it has reported."""
    _runtime.mxv_emu_take_report()
    call("mxv_emu_configure", json.dumps({"budget": budget}).encode())


def use(stream: int, views: Sequence[View], what: str, file: str, line: int) -> None:
    call("mxv_emu_use", stream, (View * len(views))(*views), len(views), what.encode(), os.fsencode(file), line)


def copy(to: int, source: int, size: int, stream: int) -> None:
    """Carries the bytes' definedness along."""
    with called_from(*call_site.find()):
        call("hipMemcpyAsync", to, source, size, _BY_ADDRESS, stream)


def load_kernel(image: bytes, name: str) -> tuple[int, int]:
    """Returns the module and the function."""
    module = create("hipModuleLoadData", image)
    return module, create("hipModuleGetFunction", module, name.encode())


def launch(
    function: int, grid: Sequence[int], threads: int, lds: int, stream: int, arguments: list[bytes], cooperative: bool
) -> None:
    pointers = (c_char_p * len(arguments))(*arguments)
    name = "hipModuleLaunchCooperativeKernel" if cooperative else "hipModuleLaunchKernel"
    with called_from(*call_site.find()):
        call(name, function, *grid, threads, 1, 1, lds, stream, pointers, None)


def launch_packed(function: int, grid: Sequence[int], threads: int, stream: int, arguments: bytes) -> None:
    size = c_size_t(len(arguments))
    buffer = ctypes.cast(c_char_p(arguments), c_void_p)
    extra = (c_void_p * 5)(_PARAMETER_BUFFER, buffer, _PARAMETER_BUFFER_SIZE, ctypes.addressof(size), _PARAMETER_END)
    with called_from(*call_site.find()):
        call("hipModuleLaunchKernel", function, *grid, threads, 1, 1, 0, stream, None, extra)
