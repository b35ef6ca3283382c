"""Compiles one translation unit, through a cache that is keyed by all that the compiler reads."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from .. import settings
from . import compiler, diagnostics, originals, sides
from .diagnostics import Failure

_FORMAT = 3


@dataclass(frozen=True)
class Object:
    path: Path
    has_real_headers: bool


def compile_unit(source: Path, flags: list[str], folder: Path, judges: bool) -> Object | Failure:
    """`source` may be relative to `folder`, where the compiler runs. Unless it `judges`, any failure is a gap."""
    arguments = ["-fdebug-compilation-dir=.", *flags, str(source)]
    first = _compile(arguments, folder, judges)
    if isinstance(first, Path):
        return Object(first, has_real_headers=False)
    if judges and first.is_gap and not first.is_about_torch and originals.hip_headers():
        second = _compile(compiler.with_real_hip_headers(arguments), folder, judges=False)
        if isinstance(second, Path):
            return Object(second, has_real_headers=True)
    return first


def _compile(arguments: list[str], folder: Path, judges: bool) -> Path | Failure:
    def failure_from(log: str) -> Failure:
        return diagnostics.judge_compile(log, arguments, folder) if judges else Failure(True, log)

    preprocessed = sides.preprocess(arguments, folder)
    if preprocessed.returncode:
        return failure_from(preprocessed.stderr)

    entry = settings.cache() / "objects" / _key(arguments, preprocessed.stdout, folder)
    built, failed = entry.with_suffix(".o"), entry.with_suffix(".json")
    if built.exists():
        return built
    if failed.exists():
        return Failure(**json.loads(failed.read_text()))

    output = folder / f"{entry.name}.o"
    result = sides.compile_object(arguments, output)
    if result.returncode == 0:
        return built if settings.store(built, output.read_bytes()) else output
    failure = failure_from(result.stderr)
    # A full disk or a killed compiler says nothing of the source.
    if "generated" in result.stderr:
        settings.store(failed, json.dumps(asdict(failure)).encode())
    return failure


def _key(arguments: list[str], preprocessed: str, folder: Path) -> str:
    clang = settings.clang().stat()
    text = f"{_FORMAT} {clang.st_size} {clang.st_mtime_ns} {arguments} {preprocessed}"
    text = text.replace(str(folder), "").replace(str(settings.scratch()), "")
    return hashlib.sha256(text.encode()).hexdigest()[:32]
