"""What the report must say of a call, even if the program catches the exception that went with it.

The journal is a file, because compilers that the program starts write to it too. Under `mxverify run`, the
run's log takes its place.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from . import run_log, settings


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
    file: str = ""
    line: int = 0


def _file() -> Path:
    return settings.scratch() / ".journal"


def add(*events: Event) -> None:
    if settings.report_dir():
        run_log.append(_activity_of(events))
    else:
        with _file().open("a") as file:
            file.write("".join(json.dumps(asdict(event)) + "\n" for event in events))


def _finding_of(event: Event) -> run_log.Record:
    return {
        "kind": event.kind,
        "severity": event.category,
        "message": event.message,
        "site": event.site,
        "locations": [{"file": event.file, "line": event.line, "what": "at"}] if event.file else [],
    }


def _activity_of(events: Sequence[Event]) -> run_log.Record:
    return {
        "findings": [_finding_of(event) for event in events if event.kind],
        "launches": [],
        "modelled": [event.message for event in events if event.category == "modelled"],
        "notes": [event.message for event in events if event.category == "note"],
        "over_budget": False,
    }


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
