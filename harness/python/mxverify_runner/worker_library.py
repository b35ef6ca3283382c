"""The C++ half of the worker, which is the checker's loop. See worker/interface.hpp."""

import ctypes
import json
from collections.abc import Callable, Iterable
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_void_p

from mxverify_torch.journal import Event


class Buffer(ctypes.Structure):
    _fields_ = (("pointer", c_void_p), ("rewritten", c_bool))


class BadInput(Exception):
    """The command names something that the file does not have."""


_library = ctypes.CDLL("libmxv_python.so")


def serve(load: Callable[[], str], invoke: Callable[..., bool], let_go: Callable[[int], bool]) -> None:
    exported = ctypes.create_string_buffer(1 << 16)

    def load_text() -> int:
        exported.value = load().encode()
        return ctypes.addressof(exported)

    _library.mxv_python_serve(
        CFUNCTYPE(c_void_p)(load_text),
        CFUNCTYPE(c_bool, c_char_p, POINTER(Buffer))(invoke),
        CFUNCTYPE(c_bool, c_void_p)(let_go),
    )


def tell(category: str, text: str) -> None:
    _library.mxv_python_report(category.encode(), text.encode(errors="replace"))


def report(events: Iterable[Event]) -> None:
    for event in events:
        if event.category in ("note", "modelled"):
            tell(event.category, event.message)
            continue
        finding = {"kind": event.kind, "severity": event.category, "message": event.message, "site": event.site}
        tell("finding", json.dumps(finding, ensure_ascii=False))


def release(pointer: int) -> None:
    """Gives one of the checker's buffers back."""
    _library.mxv_python_release(c_void_p(pointer))
