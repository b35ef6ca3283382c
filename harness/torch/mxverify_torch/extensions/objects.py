"""Compiles one translation unit, through a cache that is keyed by all that the compiler reads."""

import hashlib
import json
import os
import tempfile
from dataclasses import asdict
from pathlib import Path

from .. import settings
from . import compiler, diagnostics
from .diagnostics import Failure

_FORMAT = 1


def compile_unit(source: Path, flags: list[str], folder: Path) -> Path | Failure:
    """The object file. `source` may be relative to `folder`, where the compiler runs."""
    arguments = ["-fdebug-compilation-dir=.", *flags, str(source)]
    preprocessed = compiler.run([*arguments, "-E"], folder)
    if preprocessed.returncode:
        return diagnostics.judge_compile(preprocessed.stderr, arguments, folder)

    entry = settings.cache() / "objects" / _key(arguments, preprocessed.stdout, folder)
    built, failed = entry.with_suffix(".o"), entry.with_suffix(".json")
    if built.exists():
        return built
    if failed.exists():
        return Failure(**json.loads(failed.read_text()))

    output = folder / f"{entry.name}.o"
    result = compiler.run([*arguments, "-c", "-o", str(output)], folder)
    if result.returncode == 0:
        return built if _store(built, output.read_bytes()) else output
    failure = diagnostics.judge_compile(result.stderr, arguments, folder)
    # A full disk or a killed compiler says nothing of the source.
    if "generated" in result.stderr:
        _store(failed, json.dumps(asdict(failure)).encode())
    return failure


def _key(arguments: list[str], preprocessed: str, folder: Path) -> str:
    clang = settings.clang().stat()
    text = f"{_FORMAT} {clang.st_size} {clang.st_mtime_ns} {arguments} {preprocessed}"
    text = text.replace(str(folder), "").replace(str(settings.scratch()), "")
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _store(path: Path, contents: bytes) -> bool:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(contents)
        os.replace(file.name, path)
    except OSError:
        return False
    return True
