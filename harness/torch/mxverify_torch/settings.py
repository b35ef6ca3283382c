"""Settings come through the environment, so that child processes and the compiler stand-ins see them too."""

import atexit
import os
import shlex
import shutil
import tempfile
from pathlib import Path

PACKAGE_DIR = Path(__file__).parent
SHARE_DIR = PACKAGE_DIR.parent.parent
LIBRARY_DIR = SHARE_DIR.parent.parent / "lib/mxverify"


def aiter() -> Path | None:
    return Path(folder) if (folder := os.environ.get("MXVERIFY_AITER_DIR")) else None


def clang() -> Path:
    return Path(shutil.which(os.environ.get("MXVERIFY_CLANG") or "clang++") or "clang++")


def cflags() -> list[str]:
    return shlex.split(os.environ.get("MXVERIFY_CFLAGS", ""))


def cache() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mxverify")
    return Path(os.environ.get("MXVERIFY_CACHE_DIR") or default)


def scratch() -> Path:
    """A folder that this process shares with its children."""
    if "MXVERIFY_SCRATCH_DIR" not in os.environ:
        os.environ["MXVERIFY_SCRATCH_DIR"] = folder = tempfile.mkdtemp(prefix="mxverify-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(os.environ["MXVERIFY_SCRATCH_DIR"])
