"""The parts of ROCm and torch that this machine really has: in an installation of ROCm, or in Python packages."""

import functools
import hashlib
import importlib.util
import os
import subprocess
from pathlib import Path

from .. import settings

#: ROCm's compiler links one of these constants for each option. These are its defaults on gfx950.
_LIBRARY_OPTIONS = {
    "finite_only_opt": "i8 0",
    "unsafe_math_opt": "i8 0",
    "daz_opt": "i8 0",
    "correctly_rounded_sqrt32": "i8 1",
    "wavefrontsize64": "i8 1",
    "ABI_version": "i32 600",
    "ISA_version": "i32 9500",
}


def package_dir(name: str) -> Path | None:
    spec = importlib.util.find_spec(name)
    return Path(spec.origin).parent if spec and spec.origin else None


def _first_holding(file: str, in_rocm: str, in_triton: str) -> Path | None:
    triton = package_dir("triton")
    # A submission finds our stand-in at /opt/rocm.
    is_ours = (settings.installed_rocm() / "include/hip/compact").exists()
    folders = [] if is_ours else [settings.installed_rocm() / in_rocm]
    folders += [triton / "backends/amd" / in_triton] if triton else []
    return next((folder for folder in folders if (folder / file).exists()), None)


@functools.cache
def hip_headers() -> Path | None:
    return _first_holding("hip/amd_detail/amd_hip_runtime.h", "include", "include")


@functools.cache
def device_libraries() -> Path | None:
    """The folder of ocml.bc and ockl.bc, if this clang can read them."""
    chosen = os.environ.get("MXVERIFY_DEVICE_LIBS")
    folder = Path(chosen) if chosen else _first_holding("ocml.bc", "amdgcn/bitcode", "lib")
    return folder if folder and (folder / "ocml.bc").exists() and _options_library(folder).exists() else None


def device_library_flags() -> list[str]:
    if not (folder := device_libraries()):
        return []
    libraries = [folder / "ocml.bc", folder / "ockl.bc", _options_library(folder)]
    flags = [f"--hip-device-lib-path={library.parent}" for library in libraries[1:]]
    return ["-DMXV_HIP_HAS_OCML", "--offloadlib", *flags, *(f"--hip-device-lib={each.name}" for each in libraries)]


@functools.cache
def _options_library(folder: Path) -> Path:
    """Is left unbuilt if clang is older than the libraries in `folder`."""
    stamps = [(str(path), path.stat().st_mtime_ns) for path in (settings.clang(), folder / "ocml.bc")]
    library = (
        settings.cache()
        / "objects"
        / f"{hashlib.sha256(repr((stamps, _LIBRARY_OPTIONS)).encode()).hexdigest()[:32]}.bc"
    )
    if library.exists():
        return library
    source = "".join(
        f"@__oclc_{name} = linkonce_odr hidden addrspace(4) constant {value}\n"
        for name, value in _LIBRARY_OPTIONS.items()
    )
    command = [str(settings.clang()), "--target=amdgcn-amd-amdhsa", "-nogpulib", "-w", "-c", "-emit-llvm", "-xir"]
    can_read = subprocess.run(
        [*command, "--offloadlib", "-nogpulib", str(folder / "ocml.bc"), "-o", os.devnull], capture_output=True
    )
    if can_read.returncode == 0:
        built = subprocess.run([*command, "-", "-o", "-"], input=source.encode(), capture_output=True, check=True)
        settings.store(library, built.stdout)
    return library


def torch_header_flags() -> list[str]:
    if not (torch := package_dir("torch")):
        return []
    folders = (settings.PACKAGE_DIR / "real_torch", torch / "include", torch / "include/torch/csrc/api/include")
    return [f"-I{folder}" for folder in folders]
