"""Makes what a stand-in lacks a gap at the moment it is asked for, since a program may catch the error."""

from collections.abc import Callable
from typing import Any, ClassVar

from . import journal


class StandIn:
    """A member that only the real class has is a gap. One that neither has is the author's error."""

    _real: ClassVar[type]

    def __init__(self, **members: Any) -> None:
        vars(self).update(members)

    def __init_subclass__(cls, real: type) -> None:
        cls._real = real

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("__") and hasattr(self._real, name):
            raise journal.gap(f"{self._real.__name__}.{name} has no stand-in.")
        raise AttributeError(f"'{self._real.__name__}' object has no attribute '{name}'")


def gap_on_failure(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """For a function that fails here only because there is no GPU."""

    def guarded(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except RuntimeError as error:
            raise journal.gap(f"{name} has no stand-in.") from error

    return guarded
