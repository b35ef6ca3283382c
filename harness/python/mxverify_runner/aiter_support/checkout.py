"""Runs aiter's own Python, Triton and assembly from a copy of a checkout. Only its C++ modules are stood in for."""

import importlib.abc
import importlib.machinery
import logging
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from .. import hip, journal, scratch, settings
from . import assembly, operators

#: Entries write configurations, patches and code objects into these.
_COPIED = ("aiter", "csrc", "hsa/gfx950/f4gemm")


def install(checkout: Path) -> None:
    overlay = scratch.stand_in_for(scratch.RUNNER_AITER)
    for part in _COPIED:
        if (checkout / part).is_dir():
            _copy(checkout / part, overlay / part)
    sys.path.insert(0, str(overlay))
    sys.meta_path.append(_CppModules())
    os.environ.update(
        GPU_ARCHS="gfx950",
        CU_NUM=str(hip.COMPUTE_UNITS),
        AITER_JIT_DIR=str(overlay / "aiter/jit"),
        AITER_META_DIR=str(overlay),
        AITER_REBUILD="0",
    )
    # aiter sets up its logger unless that has a handler, and for this alone imports torch's compiler, taking seconds.
    logging.getLogger("aiter").addHandler(logging.StreamHandler())


def original_of(file: str) -> str:
    """The file in the checkout of which `file` is a copy, or else `file`."""
    return file.replace(str(scratch.stand_in_for(scratch.RUNNER_AITER)), str(settings.current().aiter))


def _copy(source: Path, target: Path) -> None:
    """The copy is writable even if the checkout is not, and lacks what was built in it."""
    ignore = shutil.ignore_patterns("build", "*.so", "__pycache__", "install_mode")
    shutil.copytree(source, target, ignore=ignore, copy_function=shutil.copyfile, ignore_dangling_symlinks=True)
    for folder, _, _ in os.walk(target):
        os.chmod(folder, 0o755)


_STAND_INS: dict[str, Callable[..., Any]] = {
    "ActivationType": operators.ActivationType,
    "QuantType": operators.QuantType,
    "get_padded_m": operators.get_padded_m,
    "gemm_a4w4_asm": assembly.gemm_a4w4_asm,
    "gemm_a4w4_blockscale": operators.gemm_a4w4_blockscale,
    "gemm_a4w4_blockscale_tune": operators.gemm_a4w4_blockscale_tune,
}


def _operator(name: str) -> Callable[..., Any]:
    if name.startswith("__"):
        raise AttributeError(name)
    if name not in _STAND_INS:
        raise journal.gap(f"aiter.{name} is written in C++ and has no stand-in.")

    def operator(*args: Any, **kwargs: Any) -> Any:
        """Members: with this opening, aiter does not look for a pybind11 signature here."""
        return _STAND_INS[name](*args, **kwargs)

    return operator


class _CppModules(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """aiter tries to import module_<name> before it builds it."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        is_ours = name.removeprefix("aiter.jit.").startswith("module_")
        return importlib.machinery.ModuleSpec(name, self) if is_ours else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(__file__=__file__, __getattr__=_operator)
