"""Makes what a stand-in lacks a gap at the moment it is asked for, since a submission may catch the error."""

import importlib.abc
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any, ClassVar

from . import journal, settings

#: What aiter requires, and what entries are known to have imported there.
_LEADERBOARD_PACKAGES = {"amdsmi", "flydsl", "matplotlib", "migraphx", "ninja", "pybind11", "tinygrad", "yaml"}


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


class MissingPackages(importlib.abc.MetaPathFinder):
    """As the last finder, it hears of each import that fails."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> None:
        if path is not None or _importer() != str(settings.current().submission):
            return
        if name in _LEADERBOARD_PACKAGES:
            journal.gap(f"The file imports {name}, which the leaderboard's machine has and this Python lacks.")
        else:
            journal.note(f"The file tried to import {name}, which this Python lacks.")


def _importer() -> str:
    frame: FrameType | None = sys._getframe(2)
    while frame and frame.f_globals.get("__name__", "").startswith(("importlib", "_frozen_importlib")):
        frame = frame.f_back
    return frame.f_code.co_filename if frame else ""
