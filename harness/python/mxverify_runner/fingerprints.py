"""Tells whether a fork of this process can stand for a new one: the same surroundings, and the same files."""

import contextlib
import glob
import os
import sys

#: These differ from one check to the next. The libraries are imported without them.
_OWN_VARIABLES = ("MXVERIFY_RUNNER_", "MXVERIFY_SCRATCH_DIR=", "MXVERIFY_AITER_DIR=", "MXVERIFY_CFLAGS=")
_SHELL_VARIABLES = ("_=", "PWD=", "OLDPWD=", "SHLVL=")
_INHERITED_STATUS = (
    "Umask",
    "Uid",
    "Gid",
    "Groups",
    "SigBlk",
    "SigIgn",
    "Cap",
    "NoNewPrivs",
    "Seccomp",
    "Cpus",
    "Mems",
)

Stamps = dict[str, tuple[int, ...]]


def is_per_check(variable: str) -> bool:
    """`variable` is NAME=VALUE."""
    return variable.startswith(_OWN_VARIABLES + _SHELL_VARIABLES)


def surroundings(pid: int) -> list[object]:
    """All that a process inherits, but for its files and working folder. The kernel is asked, not the process."""
    folder = f"/proc/{pid}"
    root = os.stat(f"{folder}/root")
    found: list[object] = [
        sorted(each for each in _read(f"{folder}/environ").split("\0") if not is_per_check(each)),
        [line for line in _read(f"{folder}/status").splitlines() if line.startswith(_INHERITED_STATUS)],
        (root.st_dev, root.st_ino, os.getpriority(os.PRIO_PROCESS, pid), os.sched_getscheduler(pid)),
        _read(f"{folder}/limits"),
        *map(os.readlink, sorted(glob.glob(f"{folder}/ns/*"))),
    ]
    for name in ("cgroup", "attr/current", "oom_score_adj"):
        with contextlib.suppress(OSError):
            found.append(_read(f"{folder}/{name}"))
    return found


def may_be_confined() -> bool:
    """Landlock's rules cannot be read, and so cannot be compared. They need this flag."""
    return "NoNewPrivs:\t1" in _read("/proc/self/status")


def loaded_files() -> Stamps:
    """The modules and libraries of this process, and the folders in which a new one would look for them."""
    paths = {getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())}
    mappings = (line.split(maxsplit=5) for line in _read("/proc/self/maps").splitlines())
    paths |= {fields[-1].removesuffix(" (deleted)") for fields in mappings}
    paths |= {sys.executable, *sys.path, *os.environ.get("LD_LIBRARY_PATH", "").split(":")}
    paths |= {file for folder in sys.path for file in glob.glob(f"{glob.escape(folder)}/*.pth")}
    return {path: _stamp(path) for path in paths if isinstance(path, str) and path.startswith("/")}


def are_older(stamps: Stamps, nanoseconds: int) -> bool:
    return all(stamp[0] < nanoseconds for stamp in stamps.values() if stamp)


def are_current(stamps: Stamps) -> bool:
    return all(_stamp(path) == stamp for path, stamp in stamps.items())


def _stamp(path: str) -> tuple[int, ...]:
    """No tool can set the time of the last change back, as it can that of the last write."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return (status.st_ctime_ns, status.st_dev, status.st_ino, status.st_size)


def _read(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.read())
