"""Stands in for an installation of ROCm: its tools, headers, libraries and CMake packages.

Run as a program, it prints a folder that lasts, so that a project which was configured with it can be built again.
"""

import ctypes
import hashlib
import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from . import settings

HIP_VERSION = "7.1.25424"
#: CMake refuses a HIP compiler whose path holds "hipcc", and Makefiles expect HIPCXX to act as hipcc does.
HIPCC_NAMES = ("hipcc", "hip-clang++")
_LIBRARY = re.compile(r"lib(amdhip64|hiprtc)\.so[.\d]*")
_TEMPLATE = settings.PACKAGE_DIR / "rocm_files"


def folder() -> Path:
    """`mxverify run` names the one that lasts. A submission gets its own, since it may write there."""
    lasting = settings.report_dir() and os.environ.get("ROCM_PATH")
    return Path(lasting) if lasting else settings.scratch() / "rocm"


def install() -> None:
    if not folder().exists():
        _make(folder())
    os.environ.update(dict.fromkeys(["ROCM_HOME", "ROCM_PATH", "HIP_PATH"], str(folder())), CUDA_VISIBLE_DEVICES="")
    # Without it, findings in FlyDSL's kernels have no source lines.
    os.environ.setdefault("FLYDSL_DEBUG_ENABLE_DEBUG_INFO", "1")
    if str(folder() / "bin") not in os.get_exec_path():
        os.environ["PATH"] = os.pathsep.join([str(folder() / "bin"), *os.get_exec_path()])
    load = ctypes.CDLL.__init__

    def load_emulator_for_rocm(library: ctypes.CDLL, name: Any, *args: Any, **kwargs: Any) -> None:
        is_rocm = name and _LIBRARY.fullmatch(Path(os.fsdecode(name)).name)
        load(library, str(settings.LIBRARY_DIR / "libmxv_hip.so") if is_rocm else name, *args, **kwargs)

    ctypes.CDLL.__init__ = load_emulator_for_rocm  # type: ignore[method-assign, assignment]


def _make(rocm: Path) -> None:
    shutil.copytree(_TEMPLATE, rocm, dirs_exist_ok=True)
    for part in ("llvm/bin", ".info"):
        (rocm / part).mkdir(parents=True)
    (rocm / "include").symlink_to(settings.SHARE_DIR / "include")
    shutil.copytree(settings.LIBRARY_DIR / "hip_aliases", rocm / "lib", copy_function=os.symlink, dirs_exist_ok=True)
    # A linker wants the calls in the very library that it is given.
    for name in ("libmxv_hip.so", "libamdhip64.so", "libhiprtc.so"):
        (rocm / "lib" / name).unlink(missing_ok=True)
        (rocm / "lib" / name).symlink_to(settings.LIBRARY_DIR / "libmxv_hip.so")
    (rocm / "lib/llvm").symlink_to("../llvm")
    (rocm / ".info/version").write_text(HIP_VERSION + "\n")

    variables = {
        "MXVERIFY_CLANG": settings.clang(),
        "MXVERIFY_INSTALLED_ROCM": settings.installed_rocm(),
        "PYTHONPATH": settings.PACKAGE_DIR.parent,
    }
    exports = "".join(f"export {name}={shlex.quote(str(value))}\n" for name, value in variables.items())
    compiler = f'#!/bin/sh\n{exports}exec {shlex.quote(sys.executable)} -m mxverify_torch.extensions.hipcc "$0" "$@"\n'
    for name in (*HIPCC_NAMES, "amdclang++", "amdclang"):
        (rocm / "bin" / name).write_text(compiler)
    for name in ("clang", "clang++", "amdclang", "amdclang++"):
        (rocm / "llvm/bin" / name).write_text(compiler)
    for tool in rocm.glob("**/bin/*"):
        tool.chmod(0o755)
    for tool in settings.clang().resolve().parent.iterdir():
        if not (rocm / "llvm/bin" / tool.name).exists():
            (rocm / "llvm/bin" / tool.name).symlink_to(tool)


def _lasting_folder() -> Path:
    recipe = [settings.SHARE_DIR, settings.clang(), settings.installed_rocm(), sys.executable]
    files = sorted(path for path in [Path(__file__), *_TEMPLATE.rglob("*")] if path.is_file())
    digest = hashlib.sha256(repr(recipe).encode() + b"".join(map(Path.read_bytes, files)))
    rocm = settings.cache() / "rocm" / digest.hexdigest()[:12]
    if not rocm.exists():
        rocm.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=rocm.parent) as draft:
            _make(Path(draft, "rocm"))
            try:
                Path(draft, "rocm").rename(rocm)
            except OSError:
                if not rocm.exists():
                    raise
    return rocm


if __name__ == "__main__":
    print(_lasting_folder())
