"""The files in which each process of `mxverify run` says what happened, one JSON object to a line.

The HIP runtime appends an Activity of findings/activity.hpp as things happen, and Python adds Activities of its own.
The pytest plugin gives each test a folder of such files.
"""

import json
import os
from pathlib import Path
from typing import Any

from . import settings

Record = dict[str, Any]


def own_file() -> Path | None:
    folder = settings.report_dir()
    return folder and folder / f"{os.getpid()}.jsonl"


def append(record: Record) -> None:
    if path := own_file():
        with path.open("ab", buffering=0) as file:
            file.write(json.dumps(record).encode() + b"\n")


class Reader:
    """Follows one file as it grows."""

    def __init__(self, path: Path) -> None:
        self._path, self._offset = path, 0

    def new_activities(self) -> list[Record]:
        if not self._path.exists():
            return []
        with self._path.open("rb") as file:
            file.seek(self._offset)
            whole_lines = b"".join(file.read().rpartition(b"\n")[:2])
        self._offset += len(whole_lines)
        return [json.loads(line) for line in whole_lines.splitlines()]
