"""Holds every #include and import between the project's parts to the table in docs/architecture.md, both ways."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ROW = re.compile(r"^\| `(\w+)` \|[^|]*\|([^|]*)\|", re.MULTILINE)
# hip/extension.h declares what is loaded at run time, and so makes no arrow.
USE = re.compile(r'^(?:#include "(?!hip/extension.h)(\w+)/|\s*(?:from|import) mxverify_(torch)\b)', re.MULTILINE)
SOURCES = {".cpp", ".hpp", ".h", ".hip", ".cu", ".cuh", ".inc", ".py"}
EVERYONE_USES = "support"


def declared_arrows() -> dict[str, set[str]]:
    section = (ROOT / "docs/architecture.md").read_text().split("## Parts")[1].split("\n## ")[0]
    return {part: set(re.findall(r"\w+", uses)) for part, uses in ROW.findall(section)}


def reachable(part: str, arrows: dict[str, set[str]]) -> set[str]:
    reached = list(arrows[part])
    for each in reached:
        reached += arrows[each] - set(reached)
    return set(reached)


def main() -> int:
    arrows = declared_arrows()
    faults = [f"{part} uses itself through other parts" for part in arrows if part in reachable(part, arrows)]
    used: dict[str, set[str]] = {part: set() for part in arrows}
    listing = [
        "git",
        "ls-files",
        "--cached",
        "--others",
        "--exclude-standard",
        "harness",
        "kernels",
        "reference",
        "support",
    ]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        part = name.removeprefix("harness/").split("/")[0]
        if Path(name).suffix not in SOURCES:
            continue
        if part not in arrows:
            faults.append(f"{name}: the table has no row for {part}")
            continue
        others = {"".join(found) for found in USE.findall((ROOT / name).read_text())} & arrows.keys()
        used[part] |= others
        forbidden = others - reachable(part, arrows) - {part, EVERYONE_USES}
        faults += [f"{name}: no arrow leads from {part} to {other}" for other in sorted(forbidden)]
    faults += [f"{part} does not use {other}" for part in arrows for other in sorted(arrows[part] - used[part])]
    for fault in faults:
        print(f"docs/architecture.md: {fault}")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
