"""Decides whether a failed build is the author's error or a gap in our headers.

The witness is a second compile against the real headers that are at hand: see originals.py.
An error is the author's only if the witness finds it too.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from .. import journal
from . import compiler, originals

_ERROR = re.compile(r"^(?P<place>[^\s:][^:\n]*:\d+):\d+: (?:fatal )?error: (?P<text>.*)$", re.MULTILINE)
_MISSING_LIBRARY = re.compile(
    r"(?:'|unable to find library -l|undefined (?:\w+ )?symbol: _*)"
    r"(?:hip|roc|hsa|amd|oc[mk]l_|ck[_/]|cuda|cub|thrust|opus|aiter|kittens|ATen|c10|torch|Python\.h|ZN\d+(?:at|c10))"
)
_ABOUT_TORCH = re.compile(r"torch|\b(?:at|c10)(?:::|')|'(?:TORCH|AT|C10)_|\bTensor\b")
_TORCH_HEADER = re.compile(r"'(?:torch|ATen|c10)/")
#: No real header for these types is at hand.
_ABOUT_SMALL_FLOATS = re.compile(
    r"'(?!__builtin)(?:const )?(?:__|hip|make_)[^']*(?:half|bfloat|bf16|fp[468]|h[a-z]+2?\b)"
)
_COMPILER_TROUBLE = re.compile(r"due to signal|submit a bug report|No space left|unable to execute")
_SHOWN_LINES = 12


@dataclass(frozen=True)
class Failure:
    is_gap: bool
    diagnostics: str
    is_about_torch: bool = False

    def report(self, what: str) -> RuntimeError:
        if not self.is_gap:
            return journal.build_failed(what, self.diagnostics)
        return journal.gap(
            f"{what} needs something that mxverify's stand-ins for HIP and torch lack, so it may well compile with "
            f"ROCm:\n{self.diagnostics}"
        )


def judge_link(log: str) -> Failure:
    return Failure("duplicate symbol" not in log and bool(_MISSING_LIBRARY.search(log)), _excerpt(log))


def judge_compile(log: str, arguments: list[str], folder: Path) -> Failure:
    """Only the first error counts, since the others may follow from it."""
    first = _ERROR.search(log)
    if first is None and (not log.strip() or _COMPILER_TROUBLE.search(log)):
        return Failure(True, _excerpt(log))
    if first is None:
        return judge_link(log)
    diagnostics = _excerpt(log[first.start() :])
    if first["text"].endswith("file not found"):
        return Failure(
            bool(_MISSING_LIBRARY.match(first["text"])), diagnostics, bool(_TORCH_HEADER.match(first["text"]))
        )
    if _ABOUT_SMALL_FLOATS.search(first["text"]):
        return Failure(True, diagnostics)
    following = _ERROR.search(log, first.end())
    with_notes = log[first.start() : following.start() if following else None]
    remarks = "\n".join(line for line in with_notes.splitlines() if " error: " in line or " note: " in line)
    is_about_torch = bool(_ABOUT_TORCH.search(remarks))
    witness = _witness(arguments, folder, real_torch=is_about_torch)
    if _is_among(first, witness):
        return Failure(False, diagnostics)
    # The witness generates no code, so it has no word on bad inline assembly or too much LDS. No header causes those.
    is_gap = _is_among(first, compiler.run([*arguments, "-fsyntax-only"], folder).stderr)
    return Failure(is_gap, diagnostics, is_about_torch)


def _is_among(error: re.Match[str], log: str) -> bool:
    return _gist(error) in map(_gist, _ERROR.finditer(log))


def _gist(error: re.Match[str]) -> tuple[str, str]:
    """Types are spelled differently in the two sets of headers."""
    return error["place"], re.split(r"['(;]", error["text"])[0]


def _excerpt(log: str) -> str:
    lines = log.strip().splitlines()
    lines = [line for line in lines if "error" in line and "generated" not in line] or lines
    return "\n".join(list(dict.fromkeys(lines))[:_SHOWN_LINES])


def _witness(arguments: list[str], folder: Path, real_torch: bool) -> str:
    flags = ["-fsyntax-only", "-ferror-limit=0", "-w", *(originals.torch_header_flags() if real_torch else [])]
    return compiler.run([*flags, *compiler.with_real_hip_headers(arguments)], folder).stderr
