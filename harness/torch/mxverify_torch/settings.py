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


def report_dir() -> Path | None:
    """Where `mxverify run` gathers what happens. It is None under `check`, which asks its worker."""
    is_supervised = "MXVERIFY_RUNNER_FILE" in os.environ
    return Path(folder) if (folder := os.environ.get("MXVERIFY_REPORT_DIR")) and not is_supervised else None


def installed_rocm() -> Path:
    """Where the machine's own ROCm is, if it has one. ROCM_PATH names our stand-in by now."""
    return Path(os.environ.get("MXVERIFY_INSTALLED_ROCM") or "/opt/rocm")


def store(path: Path, contents: bytes) -> bool:
    """Adds a file to the cache, whole or not at all. A cache that cannot be written is no error."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(contents)
        os.replace(file.name, path)
    except OSError:
        return False
    return True
