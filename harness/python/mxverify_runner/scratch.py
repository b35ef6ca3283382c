"""Makes the scratch folder look like the leaderboard's machine, and keeps a submission's usual litter inside it."""

import contextlib
import hashlib
import os
import re
import shutil
import sys
from pathlib import Path
from typing import Any

from mxverify_torch import rocm, settings

from .settings import FILE, SCRATCH

#: Submissions spell these out. worker/redirect.cpp leads them into the scratch folder.
RUNNER_AITER = "/home/runner/aiter"
RUNNER_ROCM = "/opt/rocm"
_TRITON_INTERNALS = re.compile(rb"backends|compiler|knobs|libtriton|semantic|importlib|sys\.modules|environ|setattr")


def stand_in_for(runner_path: str) -> Path:
    return SCRATCH / "root" / runner_path.lstrip("/")


def prepare() -> None:
    os.chdir(SCRATCH)
    home = stand_in_for(RUNNER_AITER).parent
    temporary = SCRATCH / "tmp"
    for folder in (home, temporary, stand_in_for("/tmp"), stand_in_for(RUNNER_ROCM).parent):
        folder.mkdir(parents=True)
    stand_in_for(RUNNER_ROCM).symlink_to(rocm.folder())
    os.environ.update(
        HOME=str(home),
        XDG_CACHE_HOME=str(home / ".cache"),
        TMPDIR=str(temporary),
        TRITON_CACHE_DIR=str(settings.cache() / "triton" / _triton_cache_name(FILE)),
        AITER_JIT_DIR=str(stand_in_for(RUNNER_AITER) / "aiter/jit"),
        PIP_NO_INDEX="1",
        PIP_TARGET=str(home / "site-packages"),
    )
    # Triton has already asked for the home folder.
    os.environ.setdefault("TRITON_HOME", str(home))


def copy_aiter(checkout: Path) -> Path:
    """Entries write configurations, patches and code objects into aiter, so they get a writable copy."""
    from triton.compiler import code_generator

    copy = stand_in_for(RUNNER_AITER)
    ignore = shutil.ignore_patterns("build", "*.so", "__pycache__", "install_mode")
    for part in ("aiter", "csrc", "hsa/gfx950/f4gemm"):
        if (checkout / part).is_dir():
            shutil.copytree(checkout / part, copy / part, False, ignore, shutil.copyfile, ignore_dangling_symlinks=True)
    # aiter's C++ modules are built from tables of the other kernels too.
    for original in [*checkout.glob("hsa/*.py"), *checkout.glob("hsa/gfx950/*")]:
        if not (link := copy / original.relative_to(checkout)).exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, link) if original.is_file() else link.symlink_to(original)
    for folder, _, _ in os.walk(copy):
        os.chmod(folder, 0o755)
    locate = code_generator.get_jit_fn_file_line

    def locate_in_checkout(function: Any) -> tuple[str, int]:
        """Findings should point at a file that outlives the scratch folder."""
        file, line = locate(function)
        return file.replace(str(copy), str(checkout)), line

    code_generator.get_jit_fn_file_line = locate_in_checkout
    return copy


def redirect_runner_paths() -> None:
    """Comes after the checkout has been copied, since it may itself lie at the runner's path."""
    # A cache that is new in /tmp would otherwise go with the scratch folder.
    with contextlib.suppress(OSError):
        settings.cache().mkdir(parents=True, exist_ok=True)
    os.environ["MXVERIFY_RUNNER_ROOT"] = str(stand_in_for("/"))


def protect(folders: list[Path]) -> None:
    """Refuses Python's writes below `folders`. On the leaderboard, too, an entry cannot edit torch or Triton."""
    protected = [folder.resolve() for folder in folders]
    allowed = [SCRATCH.resolve(), settings.cache().resolve() / "triton", settings.cache().resolve() / "objects"]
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
