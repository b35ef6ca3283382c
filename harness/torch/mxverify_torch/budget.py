"""Limits the work of one test. It is counted, not timed, so the same tests are skipped on every machine.

The unit is one wave instruction. The emulator counts those of kernels. torch's operators have a count of their own,
at rates that make a unit take about as long, and are charged before they run.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from . import hip

_ELEMENTS_PER_UNIT = 64
_MULTIPLICATIONS_PER_UNIT = 1024


@dataclass
class _Account:
    limit: int = 0
    spent: int = 0
    stop: Callable[[], None] = lambda: None


_account = _Account()


@contextlib.contextmanager
def limited(units: int, stop: Callable[[], None]) -> Iterator[None]:
    """`stop` is to raise. 0 means no limit."""
    global _account
    hip.start_afresh(budget=units)
    _account = _Account(units, 0, stop)
    try:
        yield
    finally:
        _account = _Account()
        hip.start_afresh(budget=0)


def is_limited() -> bool:
    return _account.limit > 0


def charge(tensor_sizes: list[int], multiplications: int = 0) -> None:
    """A tensor with more elements than the budget has units is refused at once: it would take gigabytes."""
    _account.spent += sum(tensor_sizes) // _ELEMENTS_PER_UNIT + multiplications // _MULTIPLICATIONS_PER_UNIT
    if is_limited() and max([_account.spent, *tensor_sizes]) > _account.limit:
        _account.stop()
