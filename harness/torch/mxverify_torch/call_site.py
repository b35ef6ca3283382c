"""Finds the line of the program's own Python that led here."""

import sys
from types import FrameType

from . import settings

_LIBRARIES = {"mxverify_torch", "mxverify_runner", "torch", "triton", "contextlib", "copy", "runpy", "importlib"}
_OUR_FOLDER = str(settings.PACKAGE_DIR.parent)


def find() -> tuple[str, int]:
    """The file and line, or nothing if only we are on the stack."""
    frame: FrameType | None = sys._getframe()
    while frame and _is_library(frame):
        frame = frame.f_back
    return (frame.f_code.co_filename, frame.f_lineno) if frame else ("", 0)


def _is_library(frame: FrameType) -> bool:
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    return package in _LIBRARIES or frame.f_code.co_filename.startswith(_OUR_FOLDER)
