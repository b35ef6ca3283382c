"""The emulator's HIP runtime."""

import ctypes
from collections.abc import Sequence
from ctypes import c_char_p, c_size_t, c_void_p
from typing import Any

from . import settings

LDS_BYTES = 160 * 1024
COMPUTE_UNITS = 256
WAVE_SIZE = 64
MEMORY_BYTES = 288 << 30

_DEVICE_TO_DEVICE = 3
_PARAMETER_BUFFER, _PARAMETER_BUFFER_SIZE, _PARAMETER_END = 1, 2, 3

_runtime = ctypes.CDLL(str(settings.LIBRARY_DIR / "libmxv_hip.so"), ctypes.RTLD_GLOBAL)
_runtime.hipGetErrorString.restype = c_char_p


def call(function: str, *arguments: Any) -> None:
    """Every integer goes as a whole register, which suits pointers, sizes and ints alike."""
    status = getattr(_runtime, function)(*(c_size_t(value) if isinstance(value, int) else value for value in arguments))
    if status:
        raise RuntimeError(f"HIP error in {function}: {_runtime.hipGetErrorString(status).decode()}")


def create(function: str, *arguments: Any) -> int:
    """Calls a function whose first parameter receives a pointer or a handle."""
    handle = c_void_p()
    call(function, ctypes.byref(handle), *arguments)
    return handle.value or 0


def copy(to: int, source: int, size: int) -> None:
    """Carries the bytes' definedness along."""
    call("hipMemcpy", to, source, size, _DEVICE_TO_DEVICE)


def load_kernel(image: bytes, name: str) -> tuple[int, int]:
    """Returns the module and the function."""
    module = create("hipModuleLoadData", image)
    return module, create("hipModuleGetFunction", module, name.encode())


def launch(function: int, grid: Sequence[int], threads: int, lds: int, stream: int, arguments: list[bytes]) -> None:
    pointers = (c_char_p * len(arguments))(*arguments)
    call("hipModuleLaunchKernel", function, *grid, threads, 1, 1, lds, stream, pointers, None)


def launch_packed(function: int, grid: Sequence[int], threads: int, stream: int, arguments: bytes) -> None:
    size = c_size_t(len(arguments))
    buffer = ctypes.cast(c_char_p(arguments), c_void_p)
    extra = (c_void_p * 5)(_PARAMETER_BUFFER, buffer, _PARAMETER_BUFFER_SIZE, ctypes.addressof(size), _PARAMETER_END)
    call("hipModuleLaunchKernel", function, *grid, threads, 1, 1, 0, stream, None, extra)
