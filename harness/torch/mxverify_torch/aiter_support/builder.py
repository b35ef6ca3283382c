"""Builds aiter's C++ modules. aiter chooses the sources and flags and runs its generators; our compiler does the rest.

aiter's own folder of built modules never notices an edit, so it is a new one for each run. What makes the next run
quick is our cache, whose key covers every source in the checkout.
"""

import hashlib
import importlib
import os
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any

from .. import journal, settings
from ..cuda import modes
from ..extensions import compiler, libraries, originals
from ..extensions.diagnostics import Failure

_NEEDS_COMPOSABLE_KERNEL = ("gen_instances", "generate.py", "py_itfs_ck", "composable_kernel")
_VARIABLES = ("AITER_", "ENABLE_", "CK_", "OPUS_")


class _Failed(BaseException):
    """Passes through aiter's handler, which would print a page of tracebacks."""


class Builder:
    def __init__(self, core: Any) -> None:
        self._core = core
        self._root = Path(core.AITER_META_DIR)
        self._build_as_aiter_does = core.build_module
        self._origins = ""
        # Our compiler leaves out the options that it lacks, and nothing may be fetched from the network.
        vars(core).update(_jit_compile=self._compile, hip_flag_checker=bool, clone_3rdparty=lambda name: None)
        # This probe leaves a file in the working folder, and its answer goes to a macro that nothing reads.
        core.check_LLVM_MAIN_REVISION = int
        self._has_composable_kernel = Path(core.CK_DIR, "include").is_dir()
        os.environ.setdefault("ENABLE_CK", str(int(self._has_composable_kernel)))

    def build(self, name: str, sources: list[str], *args: Any, **kwargs: Any) -> str | None:
        """Leaves the module where aiter looks for it, or else says why not. The arguments are build_module's."""
        if not sources:
            return "aiter names no sources for it."
        if not self._has_composable_kernel and any(word in repr((sources, args)) for word in _NEEDS_COMPOSABLE_KERNEL):
            return "it needs Composable Kernel, which the checkout lacks."
        library = Path(self._core.get_user_jit_dir(), f"{name}.so")
        entry = settings.cache() / "objects" / self._key(name, sources, args, kwargs)
        if entry.exists():
            origins, _, contents = entry.read_bytes().partition(b"\0")
            settings.store(library, contents)
            self._origins = origins.decode()
        else:
            try:
                with modes.suspended():
                    self._build_as_aiter_does(name, sources, *args, **kwargs)
            except _Failed as failure:
                return str(failure)
            if not library.exists():
                return "another process tried, and failed."
            if all(Path(source).is_relative_to(self._root / "csrc") for source in sources):
                settings.store(entry, self._origins.encode() + b"\0" + library.read_bytes())
        if self._origins:
            journal.note(self._origins)
        importlib.invalidate_caches()
        return None

    def _key(self, *arguments: Any) -> str:
        variables = sorted(item for item in os.environ.items() if item[0].startswith(_VARIABLES))
        clang = settings.clang().stat()
        tools = (clang.st_size, clang.st_mtime_ns, sys.version, settings.cflags(), originals.device_libraries())
        recipe = repr((arguments, variables, tools, self._lasting_root())).replace(str(settings.scratch()), "")
        digest = hashlib.sha256(recipe.encode())
        trees = {self._root / "csrc": "*", self._root / "hsa": "*.[cp][sy]*", self._root / "aiter/jit": "core.py"}
        trees |= {compiler.HIP_INCLUDE_DIR: "*.h", settings.PACKAGE_DIR: "*.h", Path(__file__).parent: "builder.py"}
        for folder, pattern in trees.items():
            for path in sorted(folder.rglob(pattern)):
                if path.is_file() and path.suffix != ".pyc":
                    digest.update(os.fsencode(path.relative_to(folder)) + path.read_bytes())
        return f"{digest.hexdigest()[:32]}.aiter"

    def _lasting_root(self) -> Path:
        """A submission works on a copy, which is gone by the time that someone reads a finding."""
        return settings.aiter() or self._root

    def _compile(
        self,
        name: str,
        sources: list[str],
        extra_cflags: list[str],
        extra_cuda_cflags: list[str],
        extra_ldflags: list[str] | None,
        extra_include_paths: list[str],
        build_directory: str,
        extra_cuda_cflags_per_source: dict[str, list[str]] | None = None,
        **ignored: Any,
    ) -> None:
        folder = Path(tempfile.mkdtemp(prefix="build-", dir=settings.scratch()))
        common = [*libraries.binding_flags(name, folder), *(f"-I{path}" for path in extra_include_paths)]
        common += ["-idirafter", str(Path(__file__).parent / "include")]
        common += [f"-ffile-prefix-map={self._root}={self._lasting_root()}", *shlex.split(" ".join(extra_cflags))]

        def flags_for(source: Path) -> list[str]:
            if source.suffix not in (".cu", ".hip"):
                return compiler.host_flags(common)
            special = (extra_cuda_cflags_per_source or {}).items()
            own = [flag for pattern, flags in special if source.match(pattern) for flag in flags]
            gpu = shlex.split(" ".join([*extra_cuda_cflags, *own]))
            return libraries.hip_unit_flags([*libraries.TORCH_HIP_DEFINES, *common, *gpu])

        units = {source: flags_for(source) for source in map(Path, sources)}
        outcome = libraries.build(units, shlex.split(" ".join(extra_ldflags or [])), folder / f"{name}.so")
        if isinstance(outcome, Failure):
            raise _Failed(outcome.diagnostics)
        self._origins = outcome.origins
        settings.store(Path(build_directory, f"{name}.so"), (folder / f"{name}.so").read_bytes())
