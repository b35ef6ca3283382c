"""The task's input tuple, on the checker's buffers."""

import ctypes
import zlib
from collections.abc import Sequence

import torch

from mxverify_torch import hip, model
from mxverify_torch.cuda import memory, modes

from . import worker_library
from .worker_library import Buffer


class Inputs:
    """A buffer that comes again is the same tensor again, so that a submission's caches see what they would see."""

    def __init__(self) -> None:
        self._tensors: dict[int, torch.Tensor] = {}
        self._b: torch.Tensor | None = None
        self._b_made_from = (0, 0)
        self._b_checksum = 0

    def tuple_of(self, buffers: Sequence[Buffer], m: int, n: int, k: int) -> tuple[torch.Tensor, ...]:
        a, b_q, b_shuffle, b_scale_sh = buffers
        with modes.suspended():
            memory.release_unused()
            tensors = (
                self._tensor(a, torch.bfloat16, (m, k)),
                self._tensor(b_q, torch.float4_e2m1fn_x2, (n, k // 2)),
                self._tensor(b_shuffle, torch.float4_e2m1fn_x2, (n, k // 2)),
                self._tensor(b_scale_sh, torch.float8_e8m0fnu, model.shuffled_scale_shape(n, k // 32)),
            )
            vars(tensors[2])["is_shuffled"] = True
            if self._b is None or b_q.rewritten or b_scale_sh.rewritten:
                self._b = self._bf16_b(tensors[1], tensors[3])
                self._b_checksum = _checksum(self._b)
        return (tensors[0], self._b, *tensors[1:])

    def discard_b_if_changed(self) -> bool:
        """The checker guards the other inputs, but has no bf16 B."""
        with modes.suspended():
            changed = self._b is not None and _checksum(self._b) != self._b_checksum
        if changed:
            self._b = None
        return changed

    def release(self, pointer: int) -> None:
        """The memory lasts for as long as the submission keeps a view of it."""
        if self._tensors.pop(pointer, None) is None:
            worker_library.release(pointer)
        if pointer in self._b_made_from:
            self._b = None
        memory.release_unused()

    def _tensor(self, buffer: Buffer, dtype: torch.dtype, shape: tuple[int, int]) -> torch.Tensor:
        pointer = buffer.pointer
        if pointer not in self._tensors:
            raw = memory.wrap(pointer, buffer.size, lambda: worker_library.release(pointer))
            self._tensors[pointer] = raw.view(dtype).view(shape).detach()
        elif buffer.rewritten:
            torch.autograd.graph.increment_version(self._tensors[pointer])
        if self._tensors[pointer].shape != shape:
            self._tensors[pointer] = self._tensors[pointer].view(shape)
        return self._tensors[pointer]

    def _bf16_b(self, b_q: torch.Tensor, b_scale_sh: torch.Tensor) -> torch.Tensor:
        n, k = b_q.shape[0], b_q.shape[1] * 2
        made_from = (b_q.data_ptr(), b_scale_sh.data_ptr())
        b = self._b
        if b is None or made_from != self._b_made_from or b.shape != (n, k):
            b = memory.empty((n, k), torch.bfloat16, "B")
            hip.call("mxv_emu_describe", b.data_ptr(), b"B", 1)
        self._b_made_from = made_from
        scale = b_scale_sh.view(torch.uint8).flatten()[model.scale_offsets(n, k // 32)]
        model.call("unquantize", b_q, scale, n, k, b)
        hip.call("mxv_emu_mark_defined", b.data_ptr(), b.nbytes)
        torch.autograd.graph.increment_version(b)
        return b


def _checksum(tensor: torch.Tensor) -> int:
    size = tensor.untyped_storage().nbytes()
    return zlib.crc32((ctypes.c_uint8 * size).from_address(memory.address_of(tensor)))
