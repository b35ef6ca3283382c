"""Serves one submission to the checker, whose protocol, cases and judging are all in the C++ worker library."""

import ctypes
import faulthandler
import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from mxverify_torch import journal

from . import scratch, worker_library

if TYPE_CHECKING:
    from .submission import Submission

T = TypeVar("T")


class Worker:
    submission: "Submission"

    def load(self) -> bool:
        return self._guarded(self._load) or False

    def invoke(self, buffers: "ctypes._Pointer[worker_library.Buffer]", m: int, n: int, k: int) -> int | None:
        return self._guarded(lambda: self.submission.call(buffers[:4], m, n, k))

    def release(self, pointer: int) -> None:
        self.submission.inputs.release(pointer)

    def _load(self) -> bool:
        scratch.prepare()
        try:
            from .submission import Submission
        except ImportError as error:
            journal.gap(
                f"{error}. A submission needs a Python with torch and Triton: ./run sets one up, "
                "`pip install 'mxverify[triton]'` adds them, or MXVERIFY_PYTHON names one."
            )
            return False
        self.submission = Submission()
        return self.submission.load()

    @staticmethod
    def _guarded(action: Callable[[], T]) -> T | None:
        """The submission's own exceptions never get this far."""
        try:
            return action()
        except Exception:
            journal.gap(f"mxverify's runner failed:\n{traceback.format_exc()}")
            return None
        finally:
            worker_library.report(journal.take())


if __name__ == "__main__":
    faulthandler.enable(all_threads=False)
    worker = Worker()
    worker_library.serve(worker.load, worker.invoke, worker.release)
