"""Runs on the CPU, in stream order, what a GPU would have done: torch's operators and the model's answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from .. import hip, journal
from . import definedness, memory, streams


@dataclass
class HostWork:
    function: Callable[..., Any]
    args: Sequence[Any]
    kwargs: dict[str, Any]
    #: The arguments whose values matter, and those that are changed.
    reads: Sequence[torch.Tensor]
    writes: Sequence[torch.Tensor] = ()

    def run(self, on_device: bool) -> Any:
        """`on_device` says where new tensors belong. Torch's modes must be off."""
        if not streams.is_capturing():
            hip.call("hipDeviceSynchronize")
        if self.writes:
            return self._change_arguments()
        result = self.function(*self.args, **self.kwargs)
        created = self._created(result)
        is_number = isinstance(result, int | float)
        reads_device = any(tensor.numel() and memory.is_on_device(tensor) for tensor in self.reads)
        if reads_device and (is_number or (created and not on_device)):
            streams.refuse_during_capture()
        if is_number and any(map(definedness.holds_unwritten, self.reads)):
            journal.note(
                f"A number that Python takes from the GPU at {memory.caller()} comes from memory that was never "
                "written. On a GPU it may differ, and so may what the file does next."
            )
        if on_device and created:
            for tensor in created:
                memory.move_to_device(tensor, keep_contents=not streams.is_capturing())
            if streams.is_capturing():
                streams.record(HostWork(self._refill, (created, self.args, self.kwargs), {}, self.reads, created).now)
            elif taints := definedness.trace(self.reads, self._trial):
                definedness.mark_written(created, taints)
        return result

    def now(self) -> Any:
        taints = definedness.trace(self.reads, self._trial)
        unplaced = [tensor for tensor in self.writes if not memory.address_of(tensor)]
        result = self.function(*self.args, **self.kwargs)
        for tensor in unplaced:
            if memory.address_of(tensor):
                memory.move_to_device(tensor)
        definedness.mark_written(self.writes, taints)
        return result

    def _change_arguments(self) -> Any:
        if not streams.is_capturing() or not any(map(memory.is_on_device, self.writes)):
            return self.now()
        streams.record(self.now)
        return self.writes[0] if len(self.writes) == 1 else tuple(self.writes)

    def _created(self, result: Any) -> list[torch.Tensor]:
        """The results that are not views of arguments."""
        known = {0, *map(memory.address_of, memory.tensors_in((self.args, self.kwargs)))}
        return [tensor for tensor in memory.tensors_in(result) if memory.address_of(tensor) not in known]

    def _refill(self, outputs: Sequence[torch.Tensor], args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        for output, value in zip(outputs, memory.tensors_in(self.function(*args, **kwargs)), strict=True):
            output.untyped_storage().copy_(value.untyped_storage())

    def _trial(self, stand_ins: dict[int, torch.Tensor]) -> list[torch.Tensor]:
        for tensor in self.writes:
            stand_ins.setdefault(id(tensor), torch.clone(tensor))
        args, kwargs = tree_map_only(
            torch.Tensor, lambda tensor: stand_ins.get(id(tensor), tensor), (tuple(self.args), self.kwargs)
        )
        result = self.function(*args, **kwargs)
        return [stand_ins[id(tensor)] for tensor in self.writes] or list(memory.tensors_in(result))
