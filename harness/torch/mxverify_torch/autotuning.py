"""Decides which of a Triton autotuner's configurations gets judged.

On a GPU any of them may win. So each runs once, watched, on the same memory, and the one whose result is least like
the others' is declared the fastest: a single wrong configuration cannot hide among right ones.
"""

import ctypes
import zlib
from collections import Counter
from typing import Any

from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.autotuner import Autotuner

from . import hip, journal
from .cuda import memory, modes, streams

_running: list[Autotuner] = []


def tolerates(error: Exception) -> bool:
    """An autotuner skips a configuration that fails a static assertion, by design."""
    return bool(_running) and isinstance(error, CompileTimeAssertionFailure)


class _Snapshot:
    """The contents of a kernel's tensor arguments."""

    def __init__(self, arguments: Any) -> None:
        # As a benchmark would.
        streams.synchronize()
        self._stream = streams.current_stream().cuda_stream
        with modes.suspended():
            tensors = filter(memory.is_on_device, memory.tensors_in(arguments))
            sizes = {memory.address_of(tensor): tensor.untyped_storage().nbytes() for tensor in tensors}
            self._copies = {address: memory.allocate(size, "a copy") for address, size in sizes.items() if size}
        for address, copy in self._copies.items():
            hip.copy(copy.data_ptr(), address, len(copy), self._stream)
        self._original = self.checksums()

    def checksums(self) -> tuple[int, ...]:
        streams.synchronize()
        return tuple(zlib.crc32(ctypes.string_at(address, len(copy))) for address, copy in self._copies.items())

    def restore(self) -> None:
        for (address, copy), before, now in zip(self._copies.items(), self._original, self.checksums(), strict=True):
            if before != now:
                hip.copy(address, copy.data_ptr(), len(copy), self._stream)


def _choose(tuner: Any, configs: list[Any], kwargs: dict[str, Any]) -> Any:
    args = tuple(tuner.nargs.values())
    snapshot = _Snapshot((args, kwargs))
    results = {}
    _running.append(tuner)
    try:
        for config in configs:
            snapshot.restore()
            if tuner._bench(*args, config=config, **kwargs) != [float("inf")] * 3:
                results[config] = snapshot.checksums()
    finally:
        _running.pop()
    if not results:
        return configs[0]
    # What the last run left stays, as on a GPU: a kernel that accumulates must have asked for reset_to_zero.
    counts = Counter(results.values())
    rarest = [config for config, result in results.items() if counts[result] == min(counts.values())]
    # Ties go by the sizes, so that a suite visits many configurations and a replay meets the same one.
    sizes = [value for value in (*args, *kwargs.values()) if isinstance(value, int)]
    chosen = rarest[zlib.crc32(repr(sizes).encode()) % len(rarest)]
    outcome = "all gave the same bytes" if len(counts) == 1 else f"they disagreed, and the one judged is {chosen}"
    journal.note(f"The autotuner of {tuner.base_fn.__name__} ran {len(results)} configurations: {outcome}.")
    return chosen


def install() -> None:
    prune = Autotuner.prune_configs

    def prune_to_one(tuner: Any, kwargs: dict[str, Any]) -> list[Any]:
        return [_choose(tuner, list(prune(tuner, kwargs)), kwargs)]

    Autotuner.prune_configs = prune_to_one
    Autotuner.check_disk_cache = lambda tuner, key, configs, benchmark: benchmark()
