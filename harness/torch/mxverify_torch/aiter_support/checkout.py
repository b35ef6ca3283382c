"""Runs aiter's own Python, Triton and assembly from a checkout. Only its C++ modules are stood in for."""

import importlib.abc
import importlib.machinery
import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from .. import hip, journal, settings
from . import assembly, operators


def install(checkout: Path) -> None:
    sys.path.insert(0, str(checkout))
    sys.meta_path.append(_CppModules())
    os.environ.update(
        GPU_ARCHS="gfx950", CU_NUM=str(hip.COMPUTE_UNITS), AITER_META_DIR=str(checkout), AITER_REBUILD="0"
    )
    os.environ.setdefault("AITER_JIT_DIR", str(settings.scratch() / "aiter"))
    # aiter sets up its logger unless that has a handler, and for this alone imports torch's compiler, taking seconds.
    logging.getLogger("aiter").addHandler(logging.StreamHandler())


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
