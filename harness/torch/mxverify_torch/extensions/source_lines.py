"""Makes compile errors and findings name the line of the Python file that holds the code."""

import ast
import json
import linecache
import traceback
from collections.abc import Iterator
from pathlib import Path

from .. import settings


def _literals() -> list[tuple[str, int, str]]:
    """The strings of the calling files whose lines are the file's own, each with where it starts."""
    files = {frame.f_code.co_filename for frame, _ in traceback.walk_stack(None)}
    return [
        (Path(file).name, node.lineno, node.value)
        for file in sorted(files)
        if not file.startswith(str(settings.SHARE_DIR))
        for node in ast.walk(ast.parse("".join(linecache.getlines(file))))
        if isinstance(node, ast.Constant)
        and isinstance(node.value, str)
        and node.value.strip()
        and node.value.count("\n") == (node.end_lineno or 0) - node.lineno > 0
    ]


def _origins(source: str) -> dict[int, tuple[str, int]]:
    origins = {}
    for file, first_line, literal in sorted(_literals(), key=lambda entry: len(entry[2])):
        if (offset := source.find(literal)) >= 0:
            start = source.count("\n", 0, offset) + 1
            origins.update({start + index: (file, first_line + index) for index in range(literal.count("\n") + 1)})
    return origins


def with_line_directives(source: str, own_name: str) -> str:
    def lines() -> Iterator[str]:
        origins = _origins(source)
        expected, continued = (own_name, 1), False
        for number, line in enumerate(source.split("\n"), start=1):
            place = origins.get(number, (own_name, number))
            if place != expected and not continued:
                yield f"#line {place[1]} {json.dumps(place[0], ensure_ascii=False)}"
                expected = place
            yield line
            expected, continued = (expected[0], expected[1] + 1), line.endswith("\\")

    return "\n".join(lines()) + "\n"
