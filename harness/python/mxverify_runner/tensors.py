"""torch's tensors on the checker's buffers."""

import weakref
from collections.abc import Callable, Sequence

import torch

from mxverify_torch.cuda import memory, modes

from . import worker_library

#: Python gives a dead object's place to one of the next few of its size.
_MOST_TRIES_FOR_AN_ID = 4096


class Tensors:
    """A buffer that comes again is the same tensor again, so that caches see what they would see.

    One that has been let go, and that the code under test does not hold, may come again as a new tensor. That one has
    the old one's address and, as can happen anywhere, its id().
    """

    def __init__(self) -> None:
        self._live: dict[int, torch.Tensor] = {}
        self._spare_objects: dict[int, torch.Tensor] = {}
        self._letting_go: int | None = None

    def at(
        self,
        pointer: int,
        size: int,
        dtype: torch.dtype,
        shape: Sequence[int],
        strides: Sequence[int],
        rewritten: bool,
        release: Callable[[int], None] = worker_library.release,
    ) -> torch.Tensor:
        def gone() -> None:
            if pointer == self._letting_go:
                self._letting_go = None
            else:
                release(pointer)

        with modes.suspended():
            if pointer not in self._live:
                tensor = self._live[pointer] = self._spare_objects.pop(pointer, torch.empty(0))
                tensor.data = memory.wrap(pointer, size, gone).view(dtype).as_strided(shape, strides)
            elif rewritten:
                torch.autograd.graph.increment_version(self._live[pointer])
        return self._live[pointer]

    def let_go(self, pointer: int) -> bool:
        """False if the code under test keeps a view. The memory is then released when that goes."""
        if pointer not in self._live:
            return True
        identity, reference = id(self._live[pointer]), weakref.ref(self._live[pointer])
        self._letting_go = pointer
        with modes.suspended():
            del self._live[pointer]
            tried: list[torch.Tensor] = []
            while reference() is None and pointer not in self._spare_objects and len(tried) < _MOST_TRIES_FOR_AN_ID:
                tried.append(torch.empty(0))
                if id(tried[-1]) == identity:
                    self._spare_objects[pointer] = tried[-1]
            memory.release_unused()
        is_free, self._letting_go = self._letting_go is None, None
        return is_free

    def forget_spares(self) -> None:
        self._spare_objects.clear()
