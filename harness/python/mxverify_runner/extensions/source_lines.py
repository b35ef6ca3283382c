"""Makes compile errors and findings name the line of submission.py that holds the code."""

import ast
import functools
import json
from collections.abc import Iterator

from .. import settings


@functools.cache
def _literals() -> list[tuple[int, str]]:
    """The strings whose lines are the file's own, each with the number of its first."""
    return [
        (node.lineno, node.value)
        for node in ast.walk(ast.parse(settings.current().submission.read_bytes()))
        if isinstance(node, ast.Constant)
        and isinstance(node.value, str)
        and node.value.strip()
        and node.value.count("\n") == (node.end_lineno or 0) - node.lineno > 0
    ]


def _origins(source: str) -> dict[int, int]:
    origins = {}
    for first_line, literal in sorted(_literals(), key=lambda entry: len(entry[1])):
        if (offset := source.find(literal)) >= 0:
            start = source.count("\n", 0, offset) + 1
            origins.update({start + index: first_line + index for index in range(literal.count("\n") + 1)})
    return origins


def with_line_directives(source: str, own_name: str) -> str:
    def lines() -> Iterator[str]:
        origins = _origins(source)
        submission = settings.current().submission.name
        expected, continued = (own_name, 1), False
        for number, line in enumerate(source.split("\n"), start=1):
            place = (submission, origins[number]) if number in origins else (own_name, number)
            if place != expected and not continued:
                yield f"#line {place[1]} {json.dumps(place[0], ensure_ascii=False)}"
                expected = place
            yield line
            expected, continued = (expected[0], expected[1] + 1), line.endswith("\\")

    return "\n".join(lines()) + "\n"
