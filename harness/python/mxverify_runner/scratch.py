"""Makes the scratch folder look like the leaderboard's machine, and keeps a submission's usual litter inside it."""

import contextlib
import hashlib
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from . import settings

HIP_VERSION = "7.1.25424"
#: Submissions spell these out. worker/redirect.cpp leads them into the scratch folder.
RUNNER_AITER = "/home/runner/aiter"
RUNNER_ROCM = "/opt/rocm"
_TRITON_INTERNALS = re.compile(rb"backends|compiler|knobs|libtriton|semantic|importlib|sys\.modules|environ|setattr")


def stand_in_for(runner_path: str) -> Path:
    return settings.current().scratch / "root" / runner_path.lstrip("/")


def prepare() -> None:
    config = settings.current()
    home = stand_in_for(RUNNER_AITER).parent
    temporary = config.scratch / "tmp"
    for folder in (home, temporary, stand_in_for("/tmp")):
        folder.mkdir(parents=True)
    rocm = _make_rocm()
    os.environ.update(
        HOME=str(home),
        XDG_CACHE_HOME=str(home / ".cache"),
        TMPDIR=str(temporary),
        PATH=os.pathsep.join([str(rocm / "bin"), os.environ.get("PATH", os.defpath)]),
        ROCM_HOME=str(rocm),
        ROCM_PATH=str(rocm),
        HIP_PATH=str(rocm),
        CUDA_VISIBLE_DEVICES="",
        TRITON_CACHE_DIR=str(config.cache / "triton" / _triton_cache_name(config.submission)),
        PIP_NO_INDEX="1",
        PIP_TARGET=str(home / "site-packages"),
    )


def redirect_runner_paths() -> None:
    """Comes after the checkout has been copied, since it may itself lie at the runner's path."""
    # A cache that is new in /tmp would otherwise go with the scratch folder.
    with contextlib.suppress(OSError):
        settings.current().cache.mkdir(parents=True, exist_ok=True)
    os.environ["MXVERIFY_RUNNER_ROOT"] = str(stand_in_for("/"))


def protect(folders: list[Path]) -> None:
    """Refuses Python's writes below `folders`. On the leaderboard, too, an entry cannot edit torch or Triton."""
    config = settings.current()
    protected = [folder.resolve() for folder in folders]
    allowed = [config.scratch.resolve(), config.cache.resolve() / "triton", config.cache.resolve() / "objects"]
    changed_arguments = {"os.remove": [0], "os.rename": [0, 1], "os.truncate": [0], "shutil.rmtree": [0]}

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        for index in [0] if writes else changed_arguments.get(event, []):
            if isinstance(arguments[index], int):
                continue
            path = Path(os.fsdecode(arguments[index])).resolve()
            if any(map(path.is_relative_to, protected)) and not any(map(path.is_relative_to, allowed)):
                raise PermissionError(13, "Permission denied", str(path))

    sys.addaudithook(audit)


def _triton_cache_name(submission: Path) -> str:
    """Triton's own key sees neither the file's name, which findings give, nor patches to its compiler."""
    source = submission.read_bytes()
    patches = source if _TRITON_INTERNALS.search(source) else b""
    return hashlib.sha256(os.fsencode(submission) + patches).hexdigest()[:32]


def _make_rocm() -> Path:
    rocm = stand_in_for(RUNNER_ROCM)
    for folder in ("bin", "lib", "llvm/bin", ".info"):
        (rocm / folder).mkdir(parents=True)
    (rocm / "include").symlink_to(settings.SHARE_DIR / "include")
    (rocm / "lib/llvm").symlink_to(rocm / "llvm")
    (rocm / ".info/version").write_text(HIP_VERSION + "\n")

    python = f"PYTHONPATH={shlex.quote(str(settings.PACKAGE_DIR.parent))} exec {shlex.quote(sys.executable)}"
    compiler = f'{python} -m mxverify_runner.extensions.hipcc "$0" "$@"'
    tools = {
        **dict.fromkeys(["bin/hipcc", "bin/amdclang++", "bin/amdclang"], compiler),
        **dict.fromkeys([f"llvm/bin/{name}" for name in ("clang", "clang++", "amdclang", "amdclang++")], compiler),
        "bin/hipconfig": f"printf {HIP_VERSION}",
        "bin/rocm_agent_enumerator": "echo gfx950",
        "bin/rocminfo": r"printf 'Agent 1\n  Name: gfx950\n  Device Type: GPU\n  Compute Unit: 256\n'",
    }
    for name, script in tools.items():
        (rocm / name).write_text(f"#!/bin/sh\n{script}\n")
        (rocm / name).chmod(0o755)
    for tool in settings.current().clang.resolve().parent.iterdir():
        if f"llvm/bin/{tool.name}" not in tools:
            (rocm / "llvm/bin" / tool.name).symlink_to(tool)
    return rocm
