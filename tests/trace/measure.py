"""Mutates index expressions at random, and counts how often the trace points at them.

A kernel's first line says how to check it. A comment marks each line that may be mutated, with the operands that it
can spoil: `is` for an access, `feeds` for an index that an access uses. `loads` marks an access and `adds` a product
that are left alone. A mutant is located if its line, or an access that it feeds, is among the locations.
"""

import argparse
import collections
import json
import random
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

KERNELS = Path(__file__).parent / "kernels"
_MARK = re.compile(r"(?://|#) (is|feeds|loads|adds)\b(.*)$")
_INDICES = "line half item pair step block row col part i slot choice token expert rows cols blocks pairs".split()
_TOKEN = re.compile(r"(?<![\w.])(?:\d+|" + "|".join(_INDICES) + r")(?![\w.(])| (?:\+|%|/|//) ")
_OPERATORS = {" + ": [" - "], " % ": [" / "], " / ": [" % "], " // ": [" % "]}


@dataclass(frozen=True)
class Mutant:
    kernel: Path
    line: int
    text: str

    @property
    def lines(self) -> list[str]:
        lines = self.kernel.read_text().splitlines()
        lines[self.line - 1] = self.text
        return lines


def mark_of(line: str) -> tuple[str, set[str]]:
    match = _MARK.search(line)
    return (match[1], set(match[2].split())) if match else ("", set())


def index_spans(code: str) -> list[tuple[int, int]]:
    """Subscripts and pointer arithmetic, or else all that follows the first assignment."""
    pattern = r"tl\.(?:load|store)\(\w+ \+ (.*?)(?:, sums.*)?\)\s*$|\w\[((?:[^][]|\[[^]]*\])* .*?)\]|range\((.*)\)"
    spans = [match.span(match.lastindex or 0) for match in re.finditer(pattern, code)]
    return spans or [(code.find("=") + 1, len(code))]


def replacements(token: str) -> list[str]:
    if token in _OPERATORS:
        return _OPERATORS[token]
    if token.isdigit():
        return [str(number) for number in {int(token) * 2, int(token) // 2, int(token) + 1} - {int(token), 0}]
    return [f"({token} ^ 1)", f"({token} + 1)", f"({token} * 0)", f"({token} >> 1)", f"({token} & ~2)"]


def mutants_of(kernel: Path) -> list[Mutant]:
    mutants = []
    for number, line in enumerate(kernel.read_text().splitlines(), 1):
        if mark_of(line)[0] not in ("is", "feeds"):
            continue
        for first, end in index_spans(_MARK.sub("", line)):
            for token in _TOKEN.finditer(line, first, end):
                is_assigned = re.match(r" [+*]=", line[token.end() :]) or line[: token.start()].endswith("++")
                for new in [] if is_assigned else sorted(replacements(token[0])):
                    mutants.append(Mutant(kernel, number, line[: token.start()] + new + line[token.end() :]))
    return mutants


def check(command: list[str], mutant: Mutant, folder: Path) -> list[dict[str, object]]:
    """The findings."""
    source, report = folder / mutant.kernel.name, folder / "report.json"
    source.write_text("\n".join(mutant.lines) + "\n")
    function, *flags = mutant.lines[0].partition("check: ")[2].split()
    report.unlink(missing_ok=True)
    subprocess.run([*command, f"{source}::{function}", *flags, "--json", report], capture_output=True, cwd=folder)
    findings: list[dict[str, object]] = json.loads(report.read_text())["targets"][0]["findings"]
    return findings


def outcome_of(mutant: Mutant, findings: list[dict[str, object]]) -> tuple[str, str]:
    mismatch = next((finding for finding in findings if finding["kind"] == "mismatch"), None)
    if mismatch is None:
        return "no mismatch", " ".join(sorted({str(finding["kind"]) for finding in findings}))
    trace, locations = mismatch.get("trace"), mismatch["locations"]
    if not isinstance(trace, dict) or not isinstance(locations, list):
        return "undecided", str(mismatch["message"])
    kind, operands = mark_of(mutant.text)
    wanted = {mutant.line}
    for number, line in enumerate(mutant.lines, 1):
        other_kind, others = mark_of(line)
        if kind == "feeds" and (
            other_kind in ("is", "loads") and others & operands or other_kind == "adds" and "sum" in operands
        ):
            wanted.add(number)
    if not wanted & {location["line"] for location in locations}:
        return "wrong line", str(mismatch["message"])
    is_right = trace["operand"] in operands or (trace["operand"] == "pairing" and operands & {"a", "b"})
    return "located" if is_right else "located, other operand", str(mismatch["message"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mxverify")
    parser.add_argument("kernels", nargs="*", type=Path, default=sorted(KERNELS.glob("[!.]*")))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--each", type=int, default=20, help="mutants of each kernel")
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    counts: collections.Counter[str] = collections.Counter()
    with tempfile.TemporaryDirectory() as folder:
        for kernel in options.kernels:
            for mutant in random.Random(options.seed).sample(mutants_of(kernel), options.each):
                outcome, detail = outcome_of(mutant, check([options.mxverify, "check"], mutant, Path(folder)))
                counts[outcome] += 1
                print(f"{outcome:23}{kernel.name}:{mutant.line}: {mutant.text.strip()}", flush=True)
                if options.verbose or outcome != "located":
                    print("    " + detail.replace("\n", "\n    "))
    print(dict(counts))
    return 1 if counts["wrong line"] else 0


if __name__ == "__main__":
    sys.exit(main())
