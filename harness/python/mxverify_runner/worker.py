"""Serves one Python file to the checker, whose protocol, cases and judging are all in the C++ worker library."""

import ctypes
import json
import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from mxverify_torch import journal

from . import scratch, worker_library
from .settings import FUNCTION

if TYPE_CHECKING:
    from .target import Target

T = TypeVar("T")


class Worker:
    target: "Target"

    def __init__(self, import_error: Exception | None) -> None:
        """`import_error` is why torch or Triton could not be imported."""
        self._import_error = import_error

    def serve(self) -> None:
        worker_library.serve(self.load, self.invoke, self.let_go)

    def load(self) -> str:
        return self._guarded(self._load) or ""

    def invoke(self, request: bytes, buffers: "ctypes._Pointer[worker_library.Buffer]") -> bool:
        return self._guarded(lambda: self.target.call(json.loads(request), buffers)) or False

    def let_go(self, pointer: int) -> bool:
        return self.target.tensors.let_go(pointer)

    def _load(self) -> str:
        if not FUNCTION:
            scratch.prepare()
        try:
            if self._import_error:
                raise self._import_error
            from .function import Function
            from .submission import Submission
        except ImportError as error:
            journal.gap(
                f"{error}. A .py file needs a Python with torch and Triton: ./run sets one up, "
                "`pip install 'mxverify[triton]'` adds them, or MXVERIFY_PYTHON names one."
            )
            return ""
        self.target = Function() if FUNCTION else Submission()
        exported = self.target.load()
        return json.dumps({**exported, "returns_outputs": True}) if exported else ""

    @staticmethod
    def _guarded(action: Callable[[], T]) -> T | None:
        """The file's own exceptions never get this far."""
        try:
            return action()
        except worker_library.BadInput as error:
            worker_library.tell("bad input", str(error))
        except Exception:
            journal.gap(f"mxverify's runner failed:\n{traceback.format_exc()}")
        finally:
            worker_library.report(journal.take())
        return None
