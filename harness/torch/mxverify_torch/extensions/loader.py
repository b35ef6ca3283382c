"""torch.utils.cpp_extension's `load_inline` and `load`, as they behave on ROCm."""

import contextlib
import inspect
import io
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

from .. import journal, settings
from ..cuda import tensor_methods
from . import compiler, diagnostics, libraries, source_lines

_HIP_SUFFIXES = (".cu", ".hip")
_NEEDS_PYBIND11 = re.compile(r"py::|pybind11|PYBIND11|TORCH_LIBRARY")

Strings = str | Iterable[str] | None


def install() -> None:
    vars(sys.modules["torch.utils.cpp_extension"]).update(load_inline=load_inline, load=load)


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
    options["tries_plain_bindings"] = functions is not None and not any(map(_NEEDS_PYBIND11.search, host + gpu))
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
    *others: Any,
    tries_plain_bindings: bool = False,
    **ignored: Any,
) -> ModuleType | str:
    what = f"The extension {name}"
    if not (libraries.PYTHON_HEADERS / "Python.h").exists():
        raise journal.gap(f"{what} needs Python.h in {libraries.PYTHON_HEADERS}. On Debian, install python3-dev.")
    originals = [Path(source).absolute() for source in _listed(sources)]
    folder = Path(tempfile.mkdtemp(prefix="build-", dir=settings.scratch()))
    files = [Path(shutil.copy(source, folder)) for source in originals]
    if with_cuda or (with_cuda is None and any(file.suffix in _HIP_SUFFIXES for file in files)):
        files = _hipified(files, folder)

    near = [source.parent for source in originals if not source.parent.name.startswith("sources-")]
    includes: list[str | Path] = [*near, *_listed(extra_include_paths), *_listed(build_directory)]
    common = [
        *libraries.binding_flags(name, folder),
        *(f"-I{Path(path).absolute()}" for path in includes),
        "-std=c++17",
    ]
    units = {
        Path(file.name): _flags_for(file, common + _split(extra_cflags), _split(extra_cuda_cflags)) for file in files
    }
    library = folder / f"{name}.so"
    plain = libraries.build_plainly(units, _split(extra_ldflags), library) if tries_plain_bindings else None
    outcome = plain or libraries.build(units, _split(extra_ldflags), library)
    if isinstance(outcome, diagnostics.Failure):
        raise outcome.report(what)
    if outcome.has_real_torch or any(map(compiler.is_hip, units.values())):
        journal.note(outcome.origins)
    try:
        loaded = libraries.load(name, library, is_python_module)
    except (ImportError, OSError) as error:
        raise diagnostics.judge_link(str(error).replace(f"{folder}/", "")).report(what) from None
    if outcome.has_real_torch and isinstance(loaded, ModuleType):
        on_device = tensor_methods.results_go(True)
        vars(loaded).update(
            {key: on_device(member) for key, member in vars(loaded).items() if inspect.isbuiltin(member)}
        )
    return loaded


def _listed(strings: Strings) -> list[str]:
    return [os.fspath(strings)] if isinstance(strings, str | Path) else list(strings or [])


def _split(flags: Strings) -> list[str]:
    """torch hands its flags to a shell."""
    return shlex.split(" ".join(_listed(flags)))


def _flags_for(file: Path, flags: list[str], gpu_flags: list[str]) -> list[str]:
    if file.suffix in _HIP_SUFFIXES:
        return libraries.hip_unit_flags([*libraries.TORCH_HIP_DEFINES, *flags, "-std=c++17", *gpu_flags])
    if compiler.is_hip(flags) or os.environ.get("CXX", "").endswith("hipcc"):
        return libraries.hip_unit_flags(flags)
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
