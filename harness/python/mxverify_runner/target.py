"""What a function of the user's own and a task's entry share: inputs in, a guarded call, and outputs checked."""

import abc
import ctypes
import sys
from collections.abc import Callable
from typing import Any

import torch

from mxverify_torch import journal
from mxverify_torch.cuda import memory
from mxverify_torch.journal import Event

from .blame import Blame
from .tensors import Tensors
from .worker_library import Buffer

#: A `protocol::Request`, `Buffer` or `Export` of the checker.
Message = dict[str, Any]

_DTYPES = {"U8": torch.uint8, "I32": torch.int32, "BF16": torch.bfloat16, "F16": torch.float16, "F32": torch.float32}


class Target(abc.ABC):
    #: The function's, for findings.
    name: str

    def __init__(self) -> None:
        self.tensors = Tensors()
        self._blame = Blame()
        #: Keeps the last outputs alive while the checker reads them.
        self._results: list[torch.Tensor] = []

    @abc.abstractmethod
    def load(self) -> Message | None:
        """None if the journal says why there is nothing to call."""

    @abc.abstractmethod
    def prepare(self, request: Message, tensors: dict[str, torch.Tensor], changed: set[str]) -> Callable[[], Any]:
        """Gives the call. `changed` names the tensors whose bytes are new."""

    def dtype_of(self, buffer: Message) -> torch.dtype:
        return _DTYPES[buffer["dtype"].upper()]

    def after_call(self, returned: Any) -> None:  # noqa: B027
        """A place for checks of its own."""

    def call(self, request: Message, buffers: "ctypes._Pointer[Buffer]") -> bool:
        self._results = []
        pairs = [(each, buffers[index]) for index, each in enumerate(request["buffers"])]
        tensors = {
            each["name"]: self.tensors.at(
                placed.pointer, each["size"], self.dtype_of(each), each["shape"], each["strides"], placed.rewritten
            )
            for each, placed in pairs
            if not each["is_returned"]
        }
        action = self.prepare(request, tensors, {each["name"] for each, placed in pairs if placed.rewritten})
        self.tensors.forget_spares()
        returned: list[Any] = []
        if not self.attempt(lambda: returned.append(action()), importing=False):
            return False
        self.after_call(returned[0])
        wanted = [(each, placed) for each, placed in pairs if each["is_returned"]]
        results = list(returned[0]) if isinstance(returned[0], tuple | list) and len(wanted) > 1 else returned
        if wanted and len(results) != len(wanted):
            names = " and ".join(each["name"] for each, _ in wanted)
            return self._refuse(f"{type(returned[0]).__name__}, not {names}")
        for (each, placed), result in zip(wanted, results, strict=False):
            if fault := self._fault_of(result, each):
                return self._refuse(fault)
            self._results.append(result.view(self.dtype_of(each)).contiguous())
            placed.pointer = self._results[-1].data_ptr()
        return True

    def attempt(self, action: Callable[[], None], importing: bool) -> bool:
        error = None
        try:
            if not self._blame.is_stuck():
                action()
        except BaseException as raised:
            error = raised
        sys.stdout.flush()
        return self._blame.settle(error, importing)

    def _refuse(self, fault: str) -> bool:
        journal.add(Event("error", f"{self.name} returned {fault}.", "mismatch", "what is returned"))
        return False

    def _fault_of(self, result: Any, buffer: Message) -> str | None:
        dtype = self.dtype_of(buffer)
        if not isinstance(result, torch.Tensor):
            return f"{type(result).__name__}, not a tensor"
        if list(result.shape) != buffer["shape"]:
            return f"a tensor of shape {list(result.shape)}, not {buffer['shape']}"
        # Codes and scales may come in any type of one byte.
        if result.dtype != dtype and not result.element_size() == dtype.itemsize == 1:
            return f"a tensor of {result.dtype}, not {dtype}"
        return None if memory.is_on_device(result) else "a tensor on the CPU"
