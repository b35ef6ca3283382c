"""Runs on the CPU, in stream order, what a GPU would have done: torch's operators and the model's answers.

The work is declared to the runtime as a kernel on the current stream would be, so it hides no missing wait. The host
itself waits for that stream only where it would on a GPU.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from .. import call_site, hip
from . import definedness, memory, streams
from .memory import Place


@dataclass
class HostWork:
    #: What findings call it.
    name: str
    function: Callable[..., Any]
    args: Sequence[Any]
    kwargs: dict[str, Any]
    #: The arguments whose values matter, and those that are changed.
    reads: Sequence[Tensor]
    writes: Sequence[Tensor] = ()
    #: The size of its result depends on the data, or it copies between host and device, so the host waits for it.
    blocks: bool = False
    line: tuple[str, int] = field(default_factory=call_site.find)

    def run(self, on_device: bool) -> Any:
        """`on_device` says where new tensors belong. Torch's modes must be off."""
        if self.blocks:
            streams.refuse_during_capture()
        if not streams.is_capturing():
            with hip.called_from(*self.line):
                result = self._now() if self.writes else self._create(on_device)
        elif any(map(memory.is_on_device, self.writes)):
            streams.record(self._now)
            result = self.writes[0] if len(self.writes) == 1 else tuple(self.writes)
        else:
            result = self._now() if self.writes else self._capture_creation(on_device)
        if self.blocks:
            streams.current_stream().synchronize()
        return result

    def _declare(self, reads: Sequence[Tensor], writes: Sequence[Tensor]) -> None:
        uses = [(tensor, False) for tensor in reads] + [(tensor, True) for tensor in writes]
        if views := [memory.view_of(tensor, written) for tensor, written in uses if memory.is_on_device(tensor)]:
            hip.use(streams.current_stream().cuda_stream, views, self.name, *self.line)

    def _create(self, on_device: bool) -> Any:
        self._declare(self.reads, ())
        result = self.function(*self.args, **self.kwargs)
        if isinstance(result, int | float | complex):
            definedness.report_use(self.reads, self.name)
        created = self._created(result)
        taints = definedness.trace(self.reads, self._trial) if created else []
        if on_device or taints:
            for tensor in created:
                memory.move(tensor, Place.DEVICE if on_device else Place.FOLLOWED)
            self._declare((), created)
        if taints:
            definedness.mark_written(created, taints)
            if not on_device:
                definedness.report_download(self.reads)
        return result

    def _capture_creation(self, on_device: bool) -> Any:
        """The operator runs once now, on whatever its inputs hold, only to learn the shapes of its results."""
        result = self.function(*self.args, **self.kwargs)
        if on_device and (created := self._created(result)):
            for tensor in created:
                memory.move(tensor, Place.DEVICE, keep_contents=False)
            streams.record(
                HostWork(self.name, self._refill, (created, self.args, self.kwargs), {}, self.reads, created)._now
            )
        return result

    def _now(self) -> Any:
        self._declare(self.reads, self.writes)
        taints = definedness.trace(self.reads, self._trial)
        unplaced = [tensor for tensor in self.writes if memory.is_on_device(tensor) and not memory.address_of(tensor)]
        result = self.function(*self.args, **self.kwargs)
        for tensor in unplaced:
            memory.move(tensor, Place.DEVICE)
        definedness.mark_written(self.writes, taints)
        if taints and not all(map(memory.place_of, self.writes)):
            # There the bytes can be followed no further.
            definedness.report_use(self.reads, self.name)
        return result

    def _created(self, result: Any) -> list[Tensor]:
        """The results that are not views of arguments."""
        known = {tensor.untyped_storage()._cdata for tensor in memory.tensors_in((self.args, self.kwargs))}
        return [tensor for tensor in memory.tensors_in(result) if tensor.untyped_storage()._cdata not in known]

    def _refill(self, outputs: Sequence[Tensor], args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        for output, value in zip(outputs, memory.tensors_in(self.function(*args, **kwargs)), strict=True):
            output.untyped_storage().copy_(value.untyped_storage())

    def _trial(self, stand_ins: dict[int, Tensor]) -> list[Tensor]:
        for tensor in self.writes:
            stand_ins.setdefault(id(tensor), torch.clone(tensor))
        args, kwargs = tree_map_only(
            Tensor, lambda tensor: stand_ins.get(id(tensor), tensor), (tuple(self.args), self.kwargs)
        )
        # Each trial must draw the same random numbers.
        generator = self.kwargs.get("generator") or torch.default_generator
        state = generator.get_state()
        try:
            result = self.function(*args, **kwargs)
        finally:
            generator.set_state(state)
        return [stand_ins[id(tensor)] for tensor in self.writes] or list(memory.tensors_in(result))
