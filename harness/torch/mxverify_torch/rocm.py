"""Stands in for an installation of ROCm: its tools, its headers and its libraries."""

import ctypes
import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from . import settings

HIP_VERSION = "7.1.25424"
_LIBRARY = re.compile(r"lib(amdhip64|hiprtc)\.so[.\d]*")


def folder() -> Path:
    return settings.scratch() / "rocm"


def install() -> None:
    if not folder().exists():
        _make(folder())
    os.environ.update(dict.fromkeys(["ROCM_HOME", "ROCM_PATH", "HIP_PATH"], str(folder())), CUDA_VISIBLE_DEVICES="")
    os.environ["PATH"] = os.pathsep.join([str(folder() / "bin"), os.environ.get("PATH", os.defpath)])
    load = ctypes.CDLL.__init__

    def load_emulator_for_rocm(library: ctypes.CDLL, name: Any, *args: Any, **kwargs: Any) -> None:
        is_rocm = name and _LIBRARY.fullmatch(Path(os.fsdecode(name)).name)
        load(library, str(settings.LIBRARY_DIR / "libmxv_hip.so") if is_rocm else name, *args, **kwargs)

    ctypes.CDLL.__init__ = load_emulator_for_rocm  # type: ignore[method-assign, assignment]


def _make(rocm: Path) -> None:
    for part in ("bin", "llvm/bin", ".info"):
        (rocm / part).mkdir(parents=True)
    (rocm / "include").symlink_to(settings.SHARE_DIR / "include")
    shutil.copytree(settings.LIBRARY_DIR / "hip_aliases", rocm / "lib", copy_function=os.symlink)
    (rocm / "lib/llvm").symlink_to(rocm / "llvm")
    (rocm / ".info/version").write_text(HIP_VERSION + "\n")

    python = f"PYTHONPATH={shlex.quote(str(settings.PACKAGE_DIR.parent))} exec {shlex.quote(sys.executable)}"
    compiler = f'{python} -m mxverify_torch.extensions.hipcc "$0" "$@"'
    tools = {
        **dict.fromkeys(["bin/hipcc", "bin/amdclang++", "bin/amdclang"], compiler),
        **dict.fromkeys([f"llvm/bin/{name}" for name in ("clang", "clang++", "amdclang", "amdclang++")], compiler),
        "bin/hipconfig": f"printf {HIP_VERSION}",
        "bin/rocm_agent_enumerator": "echo gfx950",
        "bin/rocminfo": r"printf 'Agent 1\n  Name: gfx950\n  Device Type: GPU\n  Compute Unit: 256\n'",
    }
    for name, script in tools.items():
        (rocm / name).write_text(f"#!/bin/sh\n{script}\n")
        (rocm / name).chmod(0o755)
    for tool in settings.clang().resolve().parent.iterdir():
        if f"llvm/bin/{tool.name}" not in tools:
            (rocm / "llvm/bin" / tool.name).symlink_to(tool)
