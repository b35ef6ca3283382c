"""Builds and loads a shared library of C++ and HIP, for torch's extensions and for aiter's modules."""

import ctypes
import importlib.util
import os
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import torch

from . import compiler, diagnostics, objects, originals
from .diagnostics import Failure

PYTHON_HEADERS = Path(sysconfig.get_path("include"))
#: What torch adds to the flags of a HIP unit.
TORCH_HIP_DEFINES = [
    "-DWITH_HIP",
    "-DUSE_ROCM=1",
    "-D__HIP_NO_HALF_OPERATORS__=1",
    "-D__HIP_NO_HALF_CONVERSIONS__=1",
    "-DHIP_ENABLE_WARP_SYNC_BUILTINS=1",
]
#: Optimising pybind11 would take longer than all the rest, and host code only launches kernels.
_QUICK_HOST_CODE = ["-Xarch_host", "-O1", "-Xarch_host", "-g0"]


def hip_unit_flags(flags: list[str]) -> list[str]:
    return compiler.hip_flags([*flags, *_QUICK_HOST_CODE, "-fno-gpu-rdc", "-xhip"])


def binding_flags(name: str, folder: Path) -> list[str]:
    """For code that includes torch's headers or pybind11's, and is built in `folder`."""
    (folder / "system").mkdir()
    (folder / "system/pybind11").symlink_to(Path(torch.__path__[0], "include/pybind11"))
    system = [compiler.TORCH_INCLUDE_DIR, folder / "system", PYTHON_HEADERS]
    return [
        f"-DTORCH_EXTENSION_NAME={name}",
        # Keeps the real torch's bindings from taking the stand-in's types, which have the same names, for their own.
        '-DPYBIND11_COMPILER_TYPE="_stand_in"',
        "-fPIC",
        *(f"-isystem{path}" for path in system),
    ]


@dataclass(frozen=True)
class Built:
    #: A sentence on which headers and which math library went into it.
    origins: str
    has_real_torch: bool = False


def build(units: dict[Path, list[str]], link_flags: list[str], library: Path) -> Built | Failure:
    """`units` gives each source's flags. The compiler runs in the library's folder."""
    first = _build(units, compiler.without_rocm(link_flags), library)
    if isinstance(first, Built) or not (first.is_gap and first.is_about_torch):
        return first
    # All units must agree on what a tensor is.
    real = [*originals.torch_header_flags(), "-include", "torch_stand_in/functions.h", "-UPYBIND11_COMPILER_TYPE"]
    torch_libraries = Path(torch.__path__[0], "lib")
    link_flags = [*compiler.without_rocm(link_flags), f"-L{torch_libraries}", "-lc10", "-ltorch_cpu", "-ltorch_python"]
    second = _build({source: [*flags, *real] for source, flags in units.items()}, link_flags, library)
    if isinstance(second, Failure):
        return first
    return Built(
        f"{second.origins} It needed torch's own headers, under which all its tensors are on the device.", True
    )


def build_plainly(units: dict[Path, list[str]], link_flags: list[str], library: Path) -> Built | None:
    """Without pybind11, which saves most of the time. It is for `build` to judge a failure."""
    plain = {source: [*flags, "-DMXV_PLAIN_BINDINGS"] for source, flags in units.items()}
    outcome = _build(plain, compiler.without_rocm(link_flags), library, judges=False)
    return outcome if isinstance(outcome, Built) else None


def _build(units: dict[Path, list[str]], link_flags: list[str], library: Path, judges: bool = True) -> Built | Failure:
    folder = library.parent
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda source: objects.compile_unit(source, units[source], folder, judges), units))
    if failures := [result for result in results if isinstance(result, Failure)]:
        # One error of the author's is enough to fail the build anywhere.
        authors = [failure.diagnostics for failure in failures if not failure.is_gap]
        return Failure(False, "\n".join(authors)) if authors else failures[0]

    built = [result for result in results if isinstance(result, objects.Object)]
    flags = ["-shared", "-fuse-ld=lld", "-Wl,-Bsymbolic", *link_flags]
    linked = compiler.run([*(str(unit.path) for unit in built), *flags, "-o", str(library)], folder)
    if linked.returncode:
        return diagnostics.judge_link(linked.stderr)
    return Built(compiler.origins(real_headers=any(unit.has_real_headers for unit in built)))


def load(name: str, library: Path, is_python_module: bool) -> ModuleType | str:
    if not is_python_module:
        ctypes.CDLL(str(library))
        return str(library)
    spec = importlib.util.spec_from_file_location(name, library)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
