"""What the checker tells the worker, through the environment, so that the compiler stand-ins hear it too."""

import functools
import os
import shlex
from dataclasses import dataclass
from pathlib import Path

PACKAGE_DIR = Path(__file__).parent
SHARE_DIR = PACKAGE_DIR.parent.parent


@dataclass(frozen=True)
class Settings:
    submission: Path
    aiter: Path | None
    clang: Path
    cflags: list[str]
    cache: Path
    scratch: Path


@functools.cache
def current() -> Settings:
    aiter = os.environ["MXVERIFY_RUNNER_AITER"]
    return Settings(
        submission=Path(os.environ["MXVERIFY_RUNNER_SUBMISSION"]),
        aiter=Path(aiter) if aiter else None,
        clang=Path(os.environ["MXVERIFY_RUNNER_CLANG"]),
        cflags=shlex.split(os.environ["MXVERIFY_RUNNER_CFLAGS"]),
        cache=Path(os.environ["MXVERIFY_RUNNER_CACHE"]),
        scratch=Path(os.environ.setdefault("MXVERIFY_RUNNER_SCRATCH", os.getcwd())),
    )
