"""torch.utils.cpp_extension's `load_inline` and `load`, as they behave on ROCm."""

import contextlib
import ctypes
import importlib.util
import io
import logging
import os
import shlex
import shutil
import sysconfig
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from .. import journal, settings
from . import compiler, diagnostics, objects, source_lines
from .diagnostics import Failure

#: What torch adds to the flags of a HIP unit.
_HIP_DEFINES = [
    "-DWITH_HIP",
    "-DUSE_ROCM=1",
    "-D__HIP_NO_HALF_OPERATORS__=1",
    "-D__HIP_NO_HALF_CONVERSIONS__=1",
    "-DHIP_ENABLE_WARP_SYNC_BUILTINS=1",
]
#: Optimising pybind11 would take longer than all the rest, and host code only launches kernels.
_QUICK_HOST_CODE = ["-Xarch_host", "-O1", "-Xarch_host", "-g0"]
_HIP_SUFFIXES = (".cu", ".hip")

Strings = str | Iterable[str] | None


def install() -> None:
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    import torch.utils.cpp_extension

    vars(torch.utils.cpp_extension).update(load_inline=load_inline, load=load)


def load_inline(
    name: str,
    cpp_sources: Strings,
    cuda_sources: Strings = None,
    sycl_sources: Strings = None,
    functions: Strings = None,
    *args: Any,
    no_implicit_headers: bool = False,
    **options: Any,
) -> ModuleType | str:
    host, gpu = _listed(cpp_sources), _listed(cuda_sources)
    if not no_implicit_headers:
        host.insert(0, "#include <torch/extension.h>")
        gpu = gpu and ["#include <torch/types.h>", "#include <hip/hip_runtime.h>", *gpu]
    if functions is not None:
        bindings = [f'm.def("{function}", torch::wrap_pybind_function({function}));' for function in _listed(functions)]
        host += ["PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {", *bindings, "}"]

    folder = Path(tempfile.mkdtemp(prefix="sources-", dir=settings.scratch()))
    units = {"main.cpp": host, "cuda.cu": gpu} if gpu else {"main.cpp": host}
    for file, parts in units.items():
        (folder / file).write_text(source_lines.with_line_directives("\n".join(parts), file))
    return load(name, [str(folder / file) for file in units], *args, **options)


def load(
    name: str,
    sources: Strings,
    extra_cflags: Strings = None,
    extra_cuda_cflags: Strings = None,
    extra_sycl_cflags: Strings = None,
    extra_ldflags: Strings = None,
    extra_include_paths: Strings = None,
    build_directory: str | None = None,
    verbose: bool = False,
    with_cuda: bool | None = None,
    with_sycl: bool | None = None,
    is_python_module: bool = True,
    **ignored: Any,
) -> ModuleType | str:
    what = f"The extension {name}"
    originals = [Path(source).absolute() for source in _listed(sources)]
    folder = Path(tempfile.mkdtemp(prefix="build-", dir=settings.scratch()))
    files = [Path(shutil.copy(source, folder)) for source in originals]
    if with_cuda or (with_cuda is None and any(file.suffix in _HIP_SUFFIXES for file in files)):
        files = _hipified(files, folder)

    near = [source.parent for source in originals if not source.parent.name.startswith("sources-")]
    common = _common_flags(name, folder, [*near, *_listed(extra_include_paths), *_listed(build_directory)])
    flags = [_flags_for(file, common + _split(extra_cflags), _split(extra_cuda_cflags)) for file in files]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        units = list(pool.map(objects.compile_unit, [Path(file.name) for file in files], flags, [folder] * len(files)))
    if failures := [unit for unit in units if isinstance(unit, Failure)]:
        # One error of the author's is enough to fail the build anywhere.
        authors = [failure.diagnostics for failure in failures if not failure.is_gap]
        raise (Failure(False, "\n".join(authors)) if authors else failures[0]).report(what)

    library = folder / f"{name}.so"
    link_flags = ["-Wl,-Bsymbolic", *compiler.without_rocm(_split(extra_ldflags))]
    linked = compiler.run(["-shared", "-fuse-ld=lld", *map(str, units), *link_flags, "-o", str(library)], folder)
    if linked.returncode:
        raise diagnostics.judge_link(linked.stderr).report(what)
    try:
        return _open(name, library, is_python_module)
    except (ImportError, OSError) as error:
        raise diagnostics.judge_link(str(error).replace(f"{folder}/", "")).report(what) from None


def _listed(strings: Strings) -> list[str]:
    return [os.fspath(strings)] if isinstance(strings, str | Path) else list(strings or [])


def _split(flags: Strings) -> list[str]:
    """torch hands its flags to a shell."""
    return shlex.split(" ".join(_listed(flags)))


def _common_flags(name: str, folder: Path, includes: Sequence[str | Path]) -> list[str]:
    python_headers = Path(sysconfig.get_path("include"))
    if not (python_headers / "Python.h").exists():
        raise journal.gap(f"load_inline needs Python.h in {python_headers}. On Debian, install python3-dev.")
    (folder / "system").mkdir()
    (folder / "system/pybind11").symlink_to(Path(torch.__path__[0], "include/pybind11"))
    system = [compiler.TORCH_INCLUDE_DIR, folder / "system", python_headers]
    return [
        f"-DTORCH_EXTENSION_NAME={name}",
        # Keeps the real torch's bindings from taking the stand-in's types, which have the same names, for their own.
        '-DPYBIND11_COMPILER_TYPE="_stand_in"',
        "-fPIC",
        "-std=c++17",
        *(f"-I{Path(path).absolute()}" for path in includes),
        *(f"-isystem{path}" for path in system),
    ]


def _flags_for(file: Path, flags: list[str], gpu_flags: list[str]) -> list[str]:
    if file.suffix in _HIP_SUFFIXES:
        return compiler.hip_flags([*_HIP_DEFINES, *flags, "-std=c++17", *gpu_flags, *_QUICK_HOST_CODE, "-xhip"])
    if compiler.is_hip(flags) or os.environ.get("CXX", "").endswith("hipcc"):
        return compiler.hip_flags([*flags, *_QUICK_HOST_CODE, "-xhip"])
    return compiler.host_flags(flags)


def _hipified(files: list[Path], folder: Path) -> list[Path]:
    """Rewrites CUDA's names as HIP's, with torch's own tool."""
    from torch.utils.hipify import hipify_python

    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        results: Any = hipify_python.hipify(
            project_directory=str(folder),
            output_directory=str(folder),
            extra_files=[str(file) for file in files],
            show_progress=False,
            is_pytorch_extension=True,
            hipify_extra_files_only=True,
        )
    return [Path(results[str(file)].hipified_path or file) for file in files]


def _open(name: str, library: Path, is_python_module: bool) -> ModuleType | str:
    if not is_python_module:
        ctypes.CDLL(str(library))
        return str(library)
    spec = importlib.util.spec_from_file_location(name, library)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
