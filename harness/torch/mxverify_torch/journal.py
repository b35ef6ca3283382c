"""What the report must say of a call, even if the program catches the exception that went with it.

The journal is a file, because compilers that the program starts write to it too.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from . import settings


class Gap(RuntimeError):
    """The program needs something that a machine with ROCm has and our stand-ins lack."""


class BuildError(RuntimeError):
    """The program's own code does not compile."""


@dataclass(frozen=True)
class Event:
    category: Literal["error", "warning", "modelled", "note"]
    message: str
    kind: str = ""
    site: str = ""


def _file() -> Path:
    return settings.scratch() / ".journal"


def add(*events: Event) -> None:
    with _file().open("a") as file:
        file.write("".join(json.dumps(asdict(event)) + "\n" for event in events))


def take() -> list[Event]:
    """Each event since the last call, once."""
    if not _file().exists():
        return []
    events = [Event(**json.loads(line)) for line in _file().read_text().splitlines()]
    _file().unlink()
    return list(dict.fromkeys(events))


def note(message: str) -> None:
    add(Event("note", message))


def gap(message: str) -> Gap:
    add(Event("warning", message, "unsupported", message))
    return Gap(message)


def build_failed(what: str, diagnostics: str) -> BuildError:
    message = f"{what} did not compile:\n{diagnostics}"
    add(Event("warning", message, "build-failed", what))
    return BuildError(message)
