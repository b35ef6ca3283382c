"""Runs aiter's own Python, Triton, assembly and C++. Only the modules that need Composable Kernel are stood in for."""

import enum
import functools
import importlib.abc
import inspect
import re
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from .. import journal
from . import assembly, moe_assembly, moe_operators, operators
from .builder import Builder

#: Newer checkouts load the first two through ctypes and without Composable Kernel, so there they are really built.
_STAND_INS: dict[str, dict[str, Callable[..., Any]]] = {
    "module_gemm_common": {"get_padded_m": operators.get_padded_m},
    "module_gemm_a4w4_asm": {"gemm_a4w4_asm": assembly.gemm_a4w4_asm},
    "module_gemm_a4w4_blockscale": {"gemm_a4w4_blockscale": operators.gemm_a4w4_blockscale},
    "module_gemm_a4w4_blockscale_tune": {"gemm_a4w4_blockscale_tune": operators.gemm_a4w4_blockscale_tune},
}
#: These stand in only where the build fails. A name covers all that start with it, as each variant has a module.
_FALLBACKS: dict[str, dict[str, Callable[..., Any]]] = {
    "module_moe_sorting_opus": {"moe_sorting_opus_fwd": moe_operators.moe_sorting_fwd},
    "module_moe_sorting": {"moe_sorting_fwd": moe_operators.moe_sorting_fwd},
    "module_moe_ck2stages": {
        "ck_moe_stage1": moe_operators.ck_moe_stage1,
        "ck_moe_stage2": moe_operators.ck_moe_stage2,
    },
    "module_moe_cktile2stages": {
        "cktile_moe_gemm1": moe_operators.cktile_moe_gemm1,
        "cktile_moe_gemm2": moe_operators.cktile_moe_gemm2,
    },
    "module_moe_asm": {"fmoe_g1u1": moe_assembly.fmoe_g1u1},
    "module_activation": {"silu_and_mul": moe_operators.silu_and_mul},
    "module_quant": {"dynamic_per_group_scaled_quant_fp4": moe_operators.dynamic_per_group_scaled_quant_fp4},
}
#: `import aiter` needs one of these for its enums, so it must not depend on a build.
_ENUM_MODULES = ("module_aiter_enum", "module_aiter_core")
_ENUM = re.compile(r"enum\s+class\s+(\w+)[^{;]*\{([^}]*)\}")


def adapt(core: Any) -> None:
    """`core` is aiter.jit.core, which imports module_<name>, and builds it if that fails."""
    builder = Builder(core)
    finder = _StandIns(Path(core.AITER_CSRC_DIR))
    failures: dict[str, str] = {}
    sys.meta_path.insert(0, finder)

    def build_module(name: str, sources: list[str], *args: Any, **kwargs: Any) -> None:
        # A module that is loaded through ctypes needs a real library.
        has_fallback = _stand_ins_of(name) and any("pybind" in Path(source).name for source in sources)
        if has_fallback and any(map(_needs_absent_header, map(Path, sources))):
            failures[name] = "it needs hipCUB or Composable Kernel."
        if not (failure := failures.get(name) or builder.build(name, sources, *args, **kwargs)):
            return
        failures[name] = failure
        if name not in _ENUM_MODULES and not has_fallback:
            raise journal.gap(f"aiter's {name} is written in C++, and cannot be built here: {failure}")
        finder.names.add(name)

    core.build_module = build_module


def _needs_absent_header(source: Path) -> bool:
    """Finding that out by compiling would cost every run twenty seconds."""
    return source.is_file() and bool(re.search(rb'#include [<"](hipcub|ck_tile)/', source.read_bytes()))


def _stand_ins_of(module: str) -> dict[str, Callable[..., Any]]:
    fallbacks = (members for name, members in _FALLBACKS.items() if module.startswith(name))
    return _STAND_INS.get(module) or next(fallbacks, {})


class _StandIns(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, sources: Path) -> None:
        self._sources = sources
        self.names = {*_STAND_INS, _ENUM_MODULES[0]}

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name.removeprefix("aiter.jit.") in self.names else None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__.removeprefix("aiter.jit.")
        vars(module).update(__file__=__file__, __getattr__=functools.partial(self._member, name))

    def _member(self, module: str, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        target = self._enums.get(name) if module in _ENUM_MODULES else _stand_ins_of(module).get(name)
        if target is None and module in _ENUM_MODULES and name[0].isupper():
            target = _UnknownEnum(name, (int,), {})

        def operator(*args: Any, **kwargs: Any) -> Any:
            """Members: with this opening, aiter does not look for a pybind11 signature here."""
            if target is None or not (isinstance(target, type) or _accepts(target, args, kwargs)):
                raise journal.gap(f"aiter.{name} is written in C++, and has no stand-in that takes these arguments.")
            return target(*args, **kwargs)

        return operator

    @functools.cached_property
    def _enums(self) -> dict[str, Callable[..., Any]]:
        found: dict[str, Callable[..., Any]] = {}
        for header in (self._sources / "include").glob("*.h"):
            for name, body in _ENUM.findall(re.sub(r"//.*", "", header.read_text(errors="replace"))):
                if members := _members_of(body):
                    found[name] = _Enum(name, members)  # type: ignore[assignment, call-arg]
        return found


class _Enum(enum.IntEnum):
    """aiter looks tuned kernels up by these names, as pybind11 prints them."""

    def __str__(self) -> str:
        return f"{type(self).__name__}.{self.name}"


class _UnknownEnum(type):
    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise journal.gap(f"aiter's enum {cls.__name__} is written in C++, and has no stand-in.")


def _members_of(body: str) -> dict[str, int]:
    """Empty unless each value is a plain number."""
    members, value = {}, -1
    for item in filter(None, map(str.strip, body.split(","))):
        if not (match := re.fullmatch(r"([A-Za-z]\w*)(?:\s*=\s*(-?\d+))?", item)):
            return {}
        members[match[1]] = value = int(match[2]) if match[2] else value + 1
    return members


def _accepts(function: Callable[..., Any], args: Any, kwargs: Any) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True
