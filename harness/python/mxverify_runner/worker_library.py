"""The C++ half of the worker, which is the checker's loop. See worker/interface.hpp."""

import ctypes
from collections.abc import Callable, Iterable
from ctypes import CFUNCTYPE, POINTER, c_bool, c_int, c_size_t, c_void_p

from mxverify_torch.journal import Event


class Buffer(ctypes.Structure):
    _fields_ = (("pointer", c_void_p), ("size", c_size_t), ("rewritten", c_bool))


_library = ctypes.CDLL("libmxv_python.so")


def serve(load: Callable[[], bool], invoke: Callable[..., int | None], release: Callable[[int], None]) -> None:
    _library.mxv_python_serve(
        CFUNCTYPE(c_bool)(load),
        CFUNCTYPE(c_void_p, POINTER(Buffer), c_int, c_int, c_int)(invoke),
        CFUNCTYPE(None, c_void_p)(release),
    )


def report(events: Iterable[Event]) -> None:
    for event in events:
        fields = (event.category, event.kind, event.message, event.site)
        _library.mxv_python_report(*(field.encode(errors="replace") for field in fields))


def release(pointer: int) -> None:
    """Gives one of the checker's buffers back."""
    _library.mxv_python_release(c_void_p(pointer))
