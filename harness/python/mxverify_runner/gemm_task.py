"""The input tuple of GPU MODE's amd-mxfp4-mm."""

from typing import ClassVar

import torch

from mxverify_torch import hip, journal, model
from mxverify_torch.cuda import modes
from mxverify_torch.journal import Event

from .target import Message
from .tensors import Tensors


class GemmTask:
    """The checker has no B in bf16, so that is made here, and comes and goes with B's other forms."""

    export: ClassVar[Message] = {
        "symbol": "mxv_gemm",
        "task": "amd-mxfp4-mm",
        "parameters": ["a", "b_q", "b_shuffle", "b_scale_sh"],
    }
    dtypes: ClassVar[dict[str, torch.dtype]] = {
        "b_q": torch.float4_e2m1fn_x2,
        "b_shuffle": torch.float4_e2m1fn_x2,
        "b_scale_sh": torch.float8_e8m0fnu,
    }

    def __init__(self, tensors: Tensors) -> None:
        self._tensors = tensors
        self._pointer = 0
        self._size = 0
        self._codes_at = 0
        self._checksum = 0

    def exported(self) -> Message:
        return self.export

    def data(self, sizes: dict[str, int], tensors: dict[str, torch.Tensor], changed: set[str]) -> tuple[object, ...]:
        n, k = sizes["n"], sizes["k"]
        a, b_q, b_shuffle, b_scale_sh = (tensors[name] for name in self.export["parameters"])
        if not vars(b_shuffle).get("is_shuffled"):
            self._renew(2 * n * k, b_q.data_ptr())
        vars(b_shuffle)["is_shuffled"] = True
        is_stale = bool(changed & {"b_q", "b_scale_sh"}) or self._checksum != self._sum()
        b = self._tensors.at(self._pointer, self._size, torch.bfloat16, (n, k), (k, 1), is_stale, _free)
        if is_stale:
            with modes.suspended():
                model.call("unquantize", b_q, b_scale_sh, b_scale_sh.nbytes, n, k, b)
            hip.call("mxv_emu_mark_defined", self._pointer, self._size)
            self._checksum = self._sum()
        return (a, b, b_q, b_shuffle, b_scale_sh)

    def after_call(self, returned: object) -> None:
        if self._sum() != self._checksum:
            journal.add(Event("error", "custom_kernel changed B, which is an input.", "input-modified", "B"))

    def _renew(self, size: int, codes_at: int) -> None:
        is_free = self._pointer != 0 and self._tensors.let_go(self._pointer)
        is_recycled, self._codes_at = codes_at == self._codes_at, codes_at
        if is_free and size == self._size and is_recycled:
            return
        if is_free:
            _free(self._pointer)
        self._pointer, self._size = hip.create("mxv_emu_allocate_tensor", size, 0), size
        hip.call("mxv_emu_describe", self._pointer, b"B", 1)

    def _sum(self) -> int:
        return model.checksum(self._pointer, self._size)


def _free(pointer: int) -> None:
    hip.call("mxv_emu_release_tensor", pointer, 0, 0)
