"""Tells the submission's faults from the gaps in our stand-ins."""

import importlib.abc
import re
import sys
import traceback
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import FrameType
from typing import Any

import torch
from triton.runtime.errors import OutOfResources

from mxverify_torch import journal, settings
from mxverify_torch.aiter_support import COMMIT
from mxverify_torch.journal import BuildError, Event, Gap

from .settings import FILE, FUNCTION

#: What aiter requires, and what entries are known to have imported there.
_LEADERBOARD_PACKAGES = {"amdsmi", "flydsl", "matplotlib", "migraphx", "ninja", "pybind11", "tinygrad", "yaml"}

_RUNNER_FILES = re.compile(r"/opt/(rocm|venv)|/home/runner|\b(lib)?(hip|roc|hsa|amd)[\w+-]*(\.so|'$)")
_MISSING_ROCM_CODE = re.compile(r"undefined symbol: _*hip|\blib(hip|roc|hsa|amd)[\w+-]*\.so[.\d]*: cannot open")


class Blame:
    def __init__(self) -> None:
        #: A gap that the submission caught. What it does from then on is not what it would do on a GPU.
        self._lasting_gaps: list[Event] = []

    def is_stuck(self) -> bool:
        return bool(self._lasting_gaps)

    def caught(self, by_catch_all: bool) -> None:
        """Called from the submission's `except` clauses. One for a particular type is part of its plan."""
        error = sys.exc_info()[1]
        if error is None or any(map(_is_in_journal, _causes(error))):
            return
        if _needs_rocm(error):
            _report_missing(error)
        elif by_catch_all:
            trail, site = _trail(error)
            message = f"It caught {_summary(error)}{trail}\nIt went on, so what ran may be its fallback."
            journal.add(Event("warning", message, "crash", f"caught {site}"))

    def settle(self, error: BaseException | None, importing: bool) -> bool:
        """Rewrites the journal in the light of how a call ended. True if it left something to judge."""
        causes = list(_causes(error))
        if error and not any(isinstance(cause, Gap) for cause in causes) and _is_missing_here(error):
            causes.append(_report_missing(error))
        events = journal.take()
        gaps = self._lasting_gaps + [event for event in events if event.kind == "unsupported"]
        if gaps:
            if not any(isinstance(cause, Gap) for cause in causes):
                self._lasting_gaps = gaps
            journal.add(*events, *gaps)
            return False

        raised = [str(getattr(cause, "build_error", cause)) for cause in causes]
        # A file that cannot be built is unchecked, as a .hip file is. One that cannot be built for a shape is wrong.
        fatal = [event for event in events if event.kind == "build-failed" and event.message in raised]
        for event in events:
            if event in fatal:
                journal.add(event if importing else replace(event, category="error"))
            elif event.kind == "build-failed":
                caught = "The submission caught this error and went on, so what ran is its fallback."
                journal.add(replace(event, message=f"{event.message}\n{caught}"))
            elif importing and event.kind == "crash":
                # The checker drops the warnings of an import.
                journal.note(f"On import: {event.message}")
            else:
                journal.add(event)
        if error and not fatal:
            journal.add(_finding_for(error, importing))
        return error is None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _is_missing_here(error: BaseException) -> bool:
    if isinstance(error, ModuleNotFoundError):
        return not (error.name or "").startswith(("aiter.", "torch.", "triton."))
    return _needs_rocm(error) or (isinstance(error, OSError) and bool(_RUNNER_FILES.search(str(error))))


def _needs_rocm(error: BaseException) -> bool:
    if isinstance(error, AttributeError | OSError):
        return bool(_MISSING_ROCM_CODE.search(str(error)))
    return isinstance(error, torch.AcceleratorError)


def _report_missing(error: BaseException) -> Gap:
    machine = "A machine with ROCm" if FUNCTION else "The leaderboard's machine"
    return journal.gap(f"{_summary(error)}. {machine} may have what is missing here.")


def _is_in_journal(error: BaseException) -> bool:
    is_missing_package = isinstance(error, ModuleNotFoundError) and "." not in (error.name or "")
    return is_missing_package or isinstance(error, Gap | BuildError) or hasattr(error, "build_error")


def _summary(error: BaseException) -> str:
    return traceback.format_exception_only(error)[-1].strip()


def _finding_for(error: BaseException, importing: bool) -> Event:
    file = str(FILE)
    if isinstance(error, SyntaxError) and error.filename == file:
        return Event("warning", f"{Path(file).name}:{error.lineno}: {_summary(error)}", "build-failed", file)
    trail, site = _trail(error)
    message = f"{'Importing the file' if importing else FUNCTION or 'custom_kernel'} raised {_summary(error)}{trail}"
    if isinstance(error, ImportError) and (error.name or "").startswith("aiter") and not FUNCTION:
        message += f"\nThe leaderboard had aiter at commit {COMMIT}."
    kind = "build-failed" if isinstance(error, BuildError | OutOfResources) else "crash"
    return Event("error", message, kind, site)


def _trail(error: BaseException) -> tuple[str, str]:
    """Where it was raised: as lines for the report, and as a key for telling faults apart."""
    file = str(FILE)
    frames = traceback.extract_tb(error.__traceback__)
    frames_outside = [frame for frame in frames if not frame.filename.startswith(str(settings.PACKAGE_DIR.parent))]
    own = [frame for frame in frames_outside if frame.filename == file]
    shown = own[-1:] + [frame for frame in frames_outside[-1:] if frame not in own]
    places = [f"{Path(frame.filename).name}:{frame.lineno}" for frame in shown]
    trail = "".join(f"\n  at {place}: {frame.line}" for place, frame in zip(places, shown, strict=True))
    return trail, f"{type(error).__name__} at {places}"


class MissingPackages(importlib.abc.MetaPathFinder):
    """As the last finder, it hears of each import that fails."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> None:
        if path is not None or _importer() != str(FILE):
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
